package iskra

import (
	"github.com/iskra-go/iskra/internal/driver"
	"github.com/iskra-go/iskra/internal/expose"
	"github.com/iskra-go/iskra/internal/lineage"
	"github.com/iskra-go/iskra/internal/task"
)

func init() {
	expose.Node = func(rdd any) *lineage.Node { return rdd.(interface{ lineage() *lineage.Node }).lineage() }
	expose.Task = func(t any) *task.Context { return t.(*Task).call.Task() }
	expose.Driver = func(app any) *driver.Driver { return app.(*App).planner.Driver }
}

func (r RDD[T]) lineage() *lineage.Node { return r.node }
