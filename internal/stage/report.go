package stage

import "github.com/iskra-go/iskra/internal/base/ident"

// Update is what one partition added to an accumulator.
type Update struct {
	Accumulator ident.Accumulator
	RDD         ident.RDD // whose function added it; 0 in an action
	Partition   int
	Value       []byte
}

// BlockUse says what a task found in a persisted partition.
type BlockUse struct {
	Block    ident.Block
	Digest   ident.Digest
	Computed bool
}
