package choice

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/compute/bloom"
	"github.com/iskra-go/iskra/internal/compute/ops"
)

var ordinal = [2]string{"first", "second"}

// Side is what an input of a join has proved to have.
type Side struct {
	Input          int
	Records, Bytes int64
}

// Guess is what an input of a join is thought to have.
type Guess struct {
	Records, Bytes float64
	Rough          bool
}

// Smaller gives the input that is worth running before the other, since it may spare most of that one's shuffle.
func (l Limits) Smaller(inputs [2]Guess) (input int, ok bool) {
	if inputs[1].Records < inputs[0].Records {
		input = 1
	}
	small, large := inputs[input], inputs[1-input]
	return input, large.Bytes >= float64(l.Grain) && large.Records >= 2*small.Records
}

// Broadcast gives every executor all of one input, so that the other need not be shuffled.
type Broadcast struct{ Small Side }

// Broadcasts reports whether a small side is to be broadcast. If the order of the results will show,
// they are computed again should the large side prove to be no larger, so that must be unlikely.
func (l Limits) Broadcasts(small Side, large Guess, ordered bool) bool {
	margin := 2.0
	if ordered {
		margin = 4
		if large.Rough {
			margin = 16
		}
	}
	return small.Bytes <= l.Broadcast && float64(small.Bytes)*margin <= large.Bytes
}

// TableSize is about the memory that the side takes in an executor.
func (b Broadcast) TableSize() int64 { return 2*b.Small.Bytes + 64*b.Small.Records }

func (b Broadcast) String() string {
	return fmt.Sprintf("The %s input has only %s in %s. It is broadcast, and the %s is not shuffled.",
		ordinal[b.Small.Input], counted(b.Small.Records, "record"), human.Bytes(b.Small.Bytes), ordinal[1-b.Small.Input])
}

// Filter drops, before they are shuffled, the records of one input whose keys the other lacks.
type Filter struct {
	Small Side
	// Words is the length of each of the filter's parts, or 0 for no filter. It has a part for each partition.
	Words, Parts int
}

// Filter chooses the filter for a join with so many partitions. It has none that would let through a twentieth of absent keys.
func (l Limits) Filter(small Side, partitions int) Filter {
	parts := int64(partitions)
	words := min(divideUp(small.Records+1, bloom.KeysPerWord*parts), l.Broadcast/8/parts)
	if small.Records > 2*bloom.KeysPerWord*words*parts {
		words = 0
	}
	return Filter{Small: small, Words: int(words), Parts: partitions}
}

func (f Filter) String() string {
	if f.Words == 0 {
		return ""
	}
	return fmt.Sprintf("The %s input has %s. A filter of their keys, of %s, is applied to the %s before its shuffle.",
		ordinal[f.Small.Input], counted(f.Small.Records, "record"), human.Bytes(int64(8*f.Words*f.Parts)), ordinal[1-f.Small.Input])
}

// Filtered is what a [Filter] did.
type Filtered ops.Flow

func (f Filtered) String() string {
	return fmt.Sprintf("The filter dropped %s of %s.", human.Count(f.Dropped), counted(f.Records, "record"))
}

// Order says which input a join streams, where the sizes of its shuffles cannot, since one was filtered or never written.
type Order struct {
	// Bytes are what each input would have written.
	Bytes [2]int64
	// Expected is the input that was taken to be the larger, while the other was broadcast. It is -1 if none was.
	Expected int
}

// Streams is the input whose order the results have.
func (o Order) Streams() int { return ops.Larger(o.Bytes[0], o.Bytes[1]) }

func (o Order) String() string {
	if o.Expected < 0 || o.Expected == o.Streams() {
		return ""
	}
	return fmt.Sprintf("The %s input then proved to have only %s. The results must be in the order of the %s, so it was shuffled after all.",
		ordinal[o.Expected], human.Bytes(o.Bytes[o.Expected]), ordinal[o.Streams()])
}
