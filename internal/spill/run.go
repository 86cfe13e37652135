package spill

import (
	"errors"
	"fmt"
	"io"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/shuffle"
	"github.com/iskra-go/iskra/internal/table"
)

// frameSize is how much of a run is in memory while it is written or read.
const frameSize = 32 << 10

// BatchLen is how many records of a type are handled at once, to stay within the first-level cache.
func BatchLen[T any]() int { return int(min(max(16<<10/max(table.SizeOf[T](), 1), 1), 512)) }

// run is a file of records.
type run[T any] struct {
	space *Space
	codec *codec.Codec[T]
	file  *shuffle.Spill
	frame []byte
	step  int // records to encode before looking at the frame's size again
}

func newRun[T any](space *Space, c *codec.Codec[T]) (*run[T], error) {
	file, err := space.Disk.NewSpill()
	if err != nil {
		return nil, fmt.Errorf("spilling to disk: %w", err)
	}
	space.Metrics.Spills++
	return &run[T]{space: space, codec: c, file: file, step: 1}, nil
}

func (r *run[T]) write(records []T) (err error) {
	for len(records) > 0 {
		n, before := min(r.step, len(records)), len(r.frame)
		if r.frame, err = r.codec.Append(r.frame, records[:n]); err != nil {
			return err
		}
		r.step = min(max(n*(frameSize/4)/(len(r.frame)-before), 1), 2*r.step, 512)
		if records = records[n:]; len(r.frame) >= frameSize {
			if err := r.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run[T]) flush() error {
	if len(r.frame) == 0 {
		return nil
	}
	r.space.Metrics.SpillBytes += int64(len(r.frame))
	if err := r.file.Append(r.frame); err != nil {
		return fmt.Errorf("spilling to disk: %w", err)
	}
	r.frame = r.frame[:0]
	return r.space.Ctx.Err()
}

func (r *run[T]) finish() error {
	if err := r.flush(); err != nil {
		return err
	}
	r.frame = nil
	if err := r.file.Finish(); err != nil {
		return fmt.Errorf("spilling to disk: %w", err)
	}
	return nil
}

func (r *run[T]) open() (*runReader[T], error) {
	file, err := r.file.Open()
	if err != nil {
		return nil, fmt.Errorf("reading spilled records: %w", err)
	}
	return &runReader[T]{space: r.space, codec: r.codec, file: file, batch: make([]T, BatchLen[T]())}, nil
}

type runReader[T any] struct {
	space *Space
	codec *codec.Codec[T]
	file  *shuffle.SpillReader
	rest  []byte
	batch []T
}

// next gives the next records, which are valid until the next call, or none at the end.
func (r *runReader[T]) next() ([]T, error) {
	var err error
	if len(r.rest) == 0 {
		if err := r.space.Ctx.Err(); err != nil {
			return nil, err
		}
		if r.rest, err = r.file.Next(r.codec.Aliases()); errors.Is(err, io.EOF) {
			return nil, nil
		}
	}
	n := 0
	if err == nil {
		n, r.rest, err = r.codec.Decode(r.batch, r.rest)
	}
	if err != nil {
		return nil, fmt.Errorf("reading spilled records: %w", err)
	}
	return r.batch[:n], nil
}
