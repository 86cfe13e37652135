// Package apptest lets tests see the engine behind the public handles.
package apptest

import (
	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/cluster/driver"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Driver gives the driver of an App.
func Driver(app *iskra.App) *driver.Driver {
	return plan.PlannerOf((*plan.App)(app)).Driver().(*driver.Driver)
}

// Task gives the attempt behind a Task.
func Task(t *iskra.Task) *task.Context { return pipeline.CallOf((*pipeline.Task)(t)).Task() }
