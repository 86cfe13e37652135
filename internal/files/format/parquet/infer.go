package parquet

import (
	"encoding/json"
	"iter"
	"reflect"

	"github.com/iskra-go/iskra/internal/files/format"
)

// inferring is a writer of records whose type leaves the schema open. All files get one schema, from all records.
type inferring[T any] struct{ *writer[T] }

// Inspect gives nothing for a partition without records.
func (inferring[T]) Inspect(records iter.Seq[T]) ([]byte, error) {
	var root *node
	for record := range records {
		n, err := describeRecord(reflect.ValueOf(record))
		if err != nil {
			return nil, err
		}
		if root == nil {
			root = n
		} else if err := root.merge(n); err != nil {
			return nil, err
		}
	}
	if root == nil {
		return nil, nil
	}
	return json.Marshal(root)
}

func (w inferring[T]) Adapt(summaries [][]byte) (format.Writer[T], error) {
	root, err := describeRecord(reflect.Zero(reflect.TypeFor[T]()))
	if err != nil {
		return nil, err
	}
	empty := true
	for _, summary := range summaries {
		if len(summary) == 0 {
			continue
		}
		var n node
		if err := json.Unmarshal(summary, &n); err != nil {
			return nil, err
		}
		if err := root.merge(&n); err != nil {
			return nil, err
		}
		empty = false
	}
	if empty && root.Kind == unknownKind { // no maps, so no columns
		w.stored, w.directories = &node{scalar: scalar{Kind: structKind}}, &node{scalar: scalar{Kind: structKind}}
		return w.writer, nil
	}
	return w.writer, w.adopt(root)
}
