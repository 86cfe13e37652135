package fileplan

import (
	"context"

	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
	"github.com/iskra-go/iskra/internal/files/write/commit"
	"github.com/iskra-go/iskra/internal/files/write/output"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Write writes r's records as the files of the directory dir, and commits them.
func Write(ctx context.Context, f format.Writable, r plan.RDD, dir string, o *format.Options) error {
	if err := plan.Err(r); err != nil {
		return err
	}
	at := site.Caller()
	_, replace := Overwrite.Take(o)
	sink, err := output.NewSink(f, plan.NodeOf(r).Type, o)
	if err == nil {
		dir, err = destination(ctx, dir, replace, lineage.Inputs(plan.NodeOf(r)))
	}
	if err != nil {
		return at.Errorf("%w", err)
	}

	if r, err = plan.Writable(ctx, r); err != nil {
		return err
	}
	partitions, err := plan.NumPartitions(ctx, r)
	if err != nil {
		return err
	}
	if inspector, ok := sink.Writer.(format.Inspector); ok {
		c := plan.On(r)
		summaries, err := plan.Collect(ctx, c.Narrow(record.TypeOf[[]byte](), inspectOp{c.Capture(inspector)}))
		if err != nil {
			return err
		}
		if sink.Writer, err = inspector.Adapt(record.Slice[[]byte](summaries)); err != nil {
			return at.Errorf("%w", err)
		}
	}

	if sink.Job, err = commit.Begin(ctx, dir, partitions, replace); err != nil {
		return at.Errorf("%w", err)
	}
	var files []commit.File
	// What Close cannot remove is invisible, and the next write of dir sweeps it.
	defer func() { _ = sink.Job.Close(ctx, sink.Names(partitions, files)...) }()
	// Collect keeps one attempt's result for each partition, and replaces those that a fault rolls back.
	c := plan.On(r)
	_, custom := sink.Writer.(*customWriter)
	written, err := plan.Collect(ctx, c.Narrow(record.TypeOf[commit.File](), writeOp{c.Capture(sink), custom}))
	if err != nil {
		return err
	}
	files = record.Slice[commit.File](written)
	if err := sink.Job.Commit(ctx, files); err != nil {
		return at.Errorf("%w", err)
	}
	return nil
}

// destination resolves dir, and refuses it before any work is done if it cannot be written.
func destination(ctx context.Context, dir string, replace bool, inputs []string) (string, error) {
	dir, err := vfs.Resolve(dir)
	if err != nil {
		return "", err
	}
	refusal := commit.Check(ctx, dir, replace)
	if replace || refusal != nil {
		// This comes first, since the other refusal advises Overwrite.
		if err := output.RefuseOwnInput(ctx, dir, inputs); err != nil {
			return "", err
		}
	}
	return dir, refusal
}

// inspectOp gives the summary of a partition.
type inspectOp struct {
	inspector pipeline.Snapshot // a format.Inspector
}

func (op inspectOp) Compute(c *pipeline.Call, out record.Sink) error {
	summary, err := c.Value(op.inspector).(format.Inspector).Inspect(recordsOf(c))
	if err != nil {
		return err
	}
	return out(record.Of([][]byte{summary}))
}

// writeOp writes a partition, and gives the files that wait to be committed.
type writeOp struct {
	sink   pipeline.Snapshot // an output.Sink
	custom bool              // its format is the user's
}

// ShowsTask implements ops.TaskShower.
func (op writeOp) ShowsTask() bool { return op.custom }

func (op writeOp) Compute(c *pipeline.Call, out record.Sink) error {
	sink := c.Value(op.sink).(output.Sink)
	if custom, ok := sink.Writer.(*customWriter); ok {
		custom.call = c
	}
	t := &output.Task{Task: *formatTask(c), Partition: c.Partition, ID: int64(c.Task().ID), Scratch: c.Task().Env.Dir}
	files, err := sink.Write(t, recordsOf(c))
	if err != nil {
		return err
	}
	return out(record.Of(files))
}

func recordsOf(c *pipeline.Call) format.Records {
	return func(sink record.Sink) error { return c.Read(0, sink) }
}
