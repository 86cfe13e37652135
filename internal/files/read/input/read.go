package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
)

// Read gives out the records of a partition, and counts them. It adds a file's path to any error, out's included.
func Read(t *format.Task, r format.Reader, partition Partition, out format.Outlet) error {
	out = &counted{out, t.Metrics}
	if columnar, ok := r.(format.Columnar); ok {
		var stop func()
		r, stop = columnar.Scan(t, partition)
		defer stop()
	}
	return partition.Each(func(p format.Piece) error { return r.Read(t, p, out) })
}

type counted struct {
	format.Outlet
	metrics *metrics.Task
}

func (c *counted) Advance(n int) error {
	c.metrics.InputRecords += int64(n)
	return c.Outlet.Advance(n)
}

// Survey gives the survey of each piece of a partition.
func Survey(t *format.Task, s format.Surveyor, partition Partition) (surveys [][]byte, err error) {
	err = partition.Each(func(p format.Piece) error {
		survey, err := s.Survey(t, p)
		surveys = append(surveys, survey)
		return err
	})
	return surveys, err
}

// Each calls read with the pieces in turn. It stops at the first error, and makes sure that it names the file.
func (partition Partition) Each(read func(format.Piece) error) error {
	for _, p := range partition {
		if err := read(p); err != nil {
			return withPath(p.File, err)
		}
	}
	return nil
}

// withPath makes sure that an error names its file.
func withPath(f format.File, err error) error {
	if err == nil {
		return nil
	}
	if !strings.Contains(err.Error(), f.Path) {
		err = fmt.Errorf("%s: %w", f.Path, err)
	}
	if errors.Is(err, vfs.ErrChanged) {
		err = fmt.Errorf("%w; keep the input unchanged while its RDD is in use, or call Read again to list it anew", err)
	}
	return err
}
