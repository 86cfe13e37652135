package ops

import (
	"github.com/iskra-go/iskra/internal/compute/checkpoint"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Load reads what tail.Save wrote.
type Load struct{ Files []checkpoint.File }

// Compute implements [pipeline.Operator].
func (l Load) Compute(c *pipeline.Call, out record.Sink) error {
	d := pipeline.NewDecoder(c.Type(), out)
	if err := l.Files[c.Partition].Read(c.Ctx, d.Frame); err != nil {
		return err
	}
	return d.Flush()
}
