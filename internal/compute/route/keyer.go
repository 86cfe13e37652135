package route

import (
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/compute/typed"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Keyer gives the keys of records.
type Keyer struct {
	Type *record.Type
	// F computes a key from a record, in Loop. If Loop is nil, the records are keys or start with theirs.
	F    pipeline.Snapshot
	Loop typed.Loop
}

// Open gives a function whose result has a record for each that is or starts with its key,
// and is valid until the next call. input is the type of the records.
func (k Keyer) Open(s *pipeline.Scope, input *record.Type) func(records record.Batch) record.Batch {
	if k.Loop == nil {
		return func(records record.Batch) record.Batch { return records }
	}
	f, buffer := s.Func(k.F), record.Buffer{Type: k.Type}
	return func(records record.Batch) record.Batch {
		keys := buffer.Reuse(records.Len())
		pipeline.Must(typed.Run(k.Loop, f, k.Type.Column(keys), input.Column(records)))
		return keys
	}
}
