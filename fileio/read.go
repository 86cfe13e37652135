package fileio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/read/input"
	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/plan"
)

// Read reads a format of the user's own. decode gets one whole file, decompressed, and should
// return when yield returns false. If it returns nil before the end, the rest is still read,
// to check the file's checksum, unless that is over 1 MiB and most of an uncompressed file.
func Read[T any](app *iskra.App, path string, decode func(t *iskra.Task, path string, r io.Reader, yield func(T) bool) error, opts ...ReadOption) iskra.RDD[T] {
	s := &source[T]{app: app}
	err := s.configure(path, decode, format.ReadOptions(opts))
	if err != nil {
		s.task = readTask[T]{}
	}
	r := iskra.FromSplits(app, s.list, iskra.Bind(s.task, readTask[T].bind))
	if err != nil {
		plan.NodeOf(*plan.Of(&r)).Fail(site.Caller().Errorf("%w", err))
	}
	plan.NodeOf(*plan.Of(&r)).SetInputs(s.patterns)
	return r
}

// source is the driver's half of a read.
type source[T any] struct {
	app       *iskra.App
	patterns  []string
	splitSize int64
	task      readTask[T]
}

func (s *source[T]) configure(path string, decode decoder[T], o *format.Options) (err error) {
	for _, path := range slices.Concat(append([][]string{{path}}, also.TakeAll(o)...)...) {
		pattern, err := listing.Resolve(path)
		if err != nil {
			return err
		}
		s.patterns = append(s.patterns, pattern)
	}
	var given bool
	if s.splitSize, given = splitSize.Take(o); given && s.splitSize < 1 {
		return fmt.Errorf("fileio.SplitSize(%d): the size must be at least 1 byte", s.splitSize)
	}
	build, builtIn := format.TakeReader[T](o)
	switch {
	case builtIn:
		if s.task.onBadRecord, given = onBadRecord.Take(o); given && s.task.onBadRecord == nil {
			return errors.New("fileio.OnBadRecord: the function is nil; pass one that returns nil to skip bad records")
		}
		if s.task.reader, err = build(o); err != nil {
			return err
		}
	case decode == nil:
		return errors.New("the decode function is nil")
	default:
		s.task.reader = &customReader[T]{decode}
	}
	return o.Unknown()
}

func (s *source[T]) list(ctx context.Context) ([]iskra.Split[input.Partition], error) {
	files, err := listing.List(ctx, s.patterns...)
	if err != nil {
		return nil, err
	}
	planner := input.Planner{Survey: s.survey, SplitSize: s.splitSize, Slots: s.app.Parallelism()}
	planner.Splitter, _ = s.task.reader.(format.Splitter)
	partitions, err := planner.Plan(ctx, files)
	return splits(partitions), err
}

func splits(partitions []input.Partition) []iskra.Split[input.Partition] {
	splits := make([]iskra.Split[input.Partition], len(partitions))
	for i, p := range partitions {
		splits[i].Value = p
	}
	return splits
}

func (s *source[T]) survey(ctx context.Context, partitions []input.Partition) ([][]byte, error) {
	list := func(context.Context) ([]iskra.Split[input.Partition], error) { return splits(partitions), nil }
	return iskra.FromSplits(s.app, list, iskra.Bind(s.task.reader.(format.Surveyor), bindSurvey)).Collect(ctx)
}

func bindSurvey(s format.Surveyor) func(*iskra.Task, input.Partition, func([]byte) bool) error {
	return func(t *iskra.Task, p input.Partition, yield func([]byte) bool) error {
		return input.Survey(formatTask(t), s, p, yield)
	}
}

// readTask is the half of a read that is shipped.
type readTask[T any] struct {
	reader      format.Reader[T]
	onBadRecord func(BadRecord) error
}

func (r readTask[T]) bind() func(*iskra.Task, input.Partition, func(T) bool) error {
	return func(t *iskra.Task, p input.Partition, yield func(T) bool) error {
		ft := formatTask(t)
		if r.onBadRecord != nil {
			ft.OnBad = func(bad format.BadRecord) error { return r.onBadRecord(BadRecord(bad)) }
		}
		return input.Read(ft, r.reader, p, yield)
	}
}

func formatTask(t *iskra.Task) *format.Task {
	running := pipeline.CallOf((*pipeline.Task)(t)).Task()
	return &format.Task{Ctx: t.Context(), Metrics: &running.Metrics, Memory: running.Memory, Public: t}
}

type decoder[T any] = func(t *iskra.Task, path string, r io.Reader, yield func(T) bool) error

// smallRest is how many bytes cost little to read for the sake of a checksum.
const smallRest = 1 << 20

type customReader[T any] struct{ decode decoder[T] }

func (c *customReader[T]) Read(t *format.Task, p format.Piece, yield func(T) bool) error {
	s, err := t.Open(p.File)
	if err != nil {
		return err
	}
	defer s.Close()
	r, more := &watchedReader{r: s}, true
	err = c.decode(t.Public.(*iskra.Task), p.File.Path, r, func(record T) bool {
		if more {
			t.Metrics.InputRecords++
			more = yield(record)
		}
		return more
	})
	// A checksum is checked only at the end. A decoder that wants just the header of a large file is spared that.
	nearEnd := p.File.Size-r.read <= max(r.read, smallRest)
	if err == nil && more && (s.Compressed || nearEnd) {
		_, err = io.Copy(io.Discard, r)
	}
	// decode may have taken a failed read for the end, as a bufio.Scanner invites it to.
	if r.err != nil && !errors.Is(err, r.err) {
		return r.err
	}
	return err
}

// watchedReader remembers how much was read, and that a read failed.
type watchedReader struct {
	r    io.Reader
	read int64
	err  error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.read += int64(n)
	if err != nil && err != io.EOF {
		w.err = err
	}
	return n, err
}
