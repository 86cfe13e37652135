package ops

import (
	"fmt"
	"unsafe"

	"github.com/iskra-go/iskra/internal/lineage"
)

// The lineage is untyped, so a sink's record type is dropped between two operators and put back.
// It is put back by layout and not by name. That lets the public Pair and [keyed.Pair], which are
// the same struct, meet at no cost, with no internal type showing in the API.

// sink is a func([]T) error without its T.
type sink struct {
	f    unsafe.Pointer
	size uintptr
}

func erase[T any](f func([]T) error) sink {
	var zero T
	return sink{*(*unsafe.Pointer)(unsafe.Pointer(&f)), unsafe.Sizeof(zero)}
}

func restore[T any](s sink) func([]T) error {
	if zero := *new(T); s.size != unsafe.Sizeof(zero) {
		panic(fmt.Sprintf("ops: an operator that gives %T feeds one that takes records of %d bytes", zero, s.size))
	}
	return *(*func([]T) error)(unsafe.Pointer(&s.f))
}

// untyped is what the Op and the Cache of a [lineage.Link] hold.
type untyped interface {
	compute(c *Call, out sink) error
}

type erased[T any] struct{ op Operator[T] }

func (e erased[T]) compute(c *Call, out sink) error { return e.op.Compute(c, restore[T](out)) }

// Erase readies an operator for the lineage.
func Erase[T any](op Operator[T]) lineage.Operator { return erased[T]{op} }
