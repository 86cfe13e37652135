package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/vfs"
)

// Read yields the records of a partition.
func Read[T any](t *format.Task, r format.Reader[T], partition Partition, yield func(T) bool) error {
	if len(partition) == 1 { // nothing follows, so yield needs no wrapper
		return blame(partition[0].File, r.Read(t, partition[0], yield))
	}
	more := true
	watched := func(record T) bool {
		more = more && yield(record)
		return more
	}
	for _, p := range partition {
		if err := r.Read(t, p, watched); err != nil || !more {
			return blame(p.File, err)
		}
	}
	return nil
}

// Survey yields the survey of each piece of a partition.
func Survey(t *format.Task, s format.Surveyor, partition Partition, yield func([]byte) bool) error {
	for _, p := range partition {
		survey, err := s.Survey(t, p)
		if err != nil || !yield(survey) {
			return blame(p.File, err)
		}
	}
	return nil
}

// blame makes sure that an error names its file.
func blame(f format.File, err error) error {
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
