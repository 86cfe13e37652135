package fileio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
	"github.com/iskra-go/iskra/internal/files/write/commit"
	"github.com/iskra-go/iskra/internal/files/write/output"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// Write writes a format of the user's own: one file for each partition, named part-* and ending
// in extension, and then _SUCCESS. encode gets a buffered writer, and must use all the records.
func Write[T any](ctx context.Context, r iskra.RDD[T], dir, extension string, encode func(io.Writer, iter.Seq[T]) error, opts ...WriteOption) error {
	if err := r.Err(); err != nil {
		return err
	}
	at := site.Caller()
	o := format.WriteOptions(opts)
	_, replace := overwrite.Take(o)
	build, builtIn := format.TakeWriter[T](o)
	if !builtIn {
		build = func(*format.Options) (format.Writer[T], error) { return newCustomWriter(extension, encode) }
	}
	sink, err := output.NewSink(o, build)
	if err == nil {
		dir, err = destination(ctx, dir, replace, lineage.Inputs(plan.NodeOf(*plan.Of(&r))))
	}
	if err != nil {
		return at.Errorf("%w", err)
	}

	balanced, err := plan.Balanced(ctx, *plan.Of(&r))
	if err != nil {
		return err
	}
	*plan.Of(&r) = balanced
	partitions, err := r.NumPartitions(ctx)
	if err != nil {
		return err
	}
	if inspector, ok := sink.Writer.(format.Inspector[T]); ok {
		summaries, err := iskra.MapPartitions(r, iskra.Bind(inspector, bindInspect[T])).Collect(ctx)
		if err != nil {
			return err
		}
		if sink.Writer, err = inspector.Adapt(summaries); err != nil {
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
	files, err = iskra.MapPartitions(r, iskra.Bind(sink, bindWrite[T])).Collect(ctx)
	if err != nil {
		return err
	}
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

func bindInspect[T any](i format.Inspector[T]) func(*iskra.Task, iter.Seq[T], func([]byte) bool) error {
	return func(_ *iskra.Task, records iter.Seq[T], yield func([]byte) bool) error {
		summary, err := i.Inspect(records)
		if err == nil {
			yield(summary)
		}
		return err
	}
}

func bindWrite[T any](sink output.Sink[T]) func(*iskra.Task, iter.Seq[T], func(commit.File) bool) error {
	return func(t *iskra.Task, records iter.Seq[T], yield func(commit.File) bool) error {
		files, err := sink.Write(&output.Task{
			Task:      *formatTask(t),
			Partition: t.Partition(),
			ID:        t.ID(),
			Scratch:   pipeline.CallOf((*pipeline.Task)(t)).Task().Env.Dir,
		}, records)
		if err != nil {
			return err
		}
		for _, f := range files {
			if !yield(f) {
				break
			}
		}
		return nil
	}
}

type customWriter[T any] struct {
	extension string
	encode    func(io.Writer, iter.Seq[T]) error
}

func newCustomWriter[T any](extension string, encode func(io.Writer, iter.Seq[T]) error) (format.Writer[T], error) {
	if encode == nil {
		return nil, errors.New("the encode function is nil")
	}
	if strings.ContainsAny(extension, "/\\\x00") {
		return nil, fmt.Errorf(`the extension %q cannot be part of a file's name; use one such as ".xml"`, extension)
	}
	if extension != "" && extension[0] != '.' {
		extension = "." + extension
	}
	return &customWriter[T]{extension, encode}, nil
}

func (c *customWriter[T]) Extension() string { return c.extension }

func (c *customWriter[T]) Write(t *format.Task, w *bufio.Writer, records iter.Seq[T]) error {
	exhausted := false
	err := c.encode(w, func(yield func(T) bool) {
		for record := range records {
			t.Metrics.OutputRecords++
			if !yield(record) {
				return
			}
		}
		exhausted = true
	})
	if err == nil {
		err = w.Flush() // a failed write may be why it stopped
	}
	if err == nil && !exhausted {
		err = errors.New("encode returned nil before the last record, which would lose data; range over all the records, or return an error")
	}
	return err
}
