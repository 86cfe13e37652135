package filetest

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/read/input"
	"github.com/iskra-go/iskra/internal/files/read/listing"
)

// File saves text in a temporary file, and returns its path.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Result is all that reading gave.
type Result[T any] struct {
	Records []T
	Bad     []format.BadRecord
	Err     error
}

// ReadAll reads path in pieces of splitSize bytes, or whole if that is 0, and sets bad records aside.
func ReadAll[T any](r Reader[T], path string, splitSize int64) (result Result[T]) {
	skip := func(bad format.BadRecord) error {
		result.Bad = append(result.Bad, bad)
		return nil
	}
	result.Err = Each(r, path, splitSize, skip, func(v T) { result.Records = append(result.Records, v) })
	return result
}

// Each is [ReadAll] with the caller's handler of bad records, which may be nil, and of the others.
func Each[T any](r Reader[T], path string, splitSize int64, onBad func(format.BadRecord) error, take func(T)) error {
	task := Task()
	task.OnBad = onBad
	files, err := listing.List(task.Ctx, filepath.ToSlash(path))
	if err != nil {
		return err
	}
	planner := input.Planner{SplitSize: cmp.Or(splitSize, 1<<40), Slots: 1}
	planner.Splitter, _ = r.Reader.(format.Splitter)
	planner.Survey = func(_ context.Context, partitions []input.Partition) ([][]byte, error) {
		return input.Survey(task, r.Reader.(format.Surveyor), slices.Concat(partitions...))
	}
	partitions, err := planner.Plan(task.Ctx, files)
	if err != nil {
		return err
	}
	return input.Read(task, r.Reader, slices.Concat(partitions...), NewOutlet(take))
}

// Write returns the text of one file of records.
func Write[T any](w format.Writer, records ...T) (string, error) {
	if inspector, ok := w.(format.Inspector); ok {
		summary, err := inspector.Inspect(Records(records))
		if err != nil {
			return "", err
		}
		if w, err = inspector.Adapt([][]byte{summary}); err != nil {
			return "", err
		}
	}
	var text strings.Builder
	out := bufio.NewWriter(&text)
	err := cmp.Or(w.Write(Task(), out, Records(records)), out.Flush())
	return text.String(), err
}
