package ops

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/ident"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/table"
	"github.com/iskra-go/iskra/internal/task"
)

// Write ends a map stage by sending each record where its route says.
type Write[T any] struct{ Route Func[Route[T]] }

// Finish implements Tail.
func (w Write[T]) Finish(c *Call) (task.Output, error) { return w.write(c, func([]T, []uint32) {}) }

func (w Write[T]) write(c *Call, observe func(batch []T, to []uint32)) (task.Output, error) {
	m := newMapOutput(c, w.Route)
	defer m.close()
	var digest ident.Digest
	err := read(c, 0, func(batch []T) error {
		if err := m.write(batch); err != nil {
			return err
		}
		digest += m.codec.Digest(batch, m.to)
		observe(batch, m.to)
		return nil
	})
	if err != nil {
		return task.Output{}, err
	}
	return m.commit(digest)
}

// WritePairs is Write for keyed records. It also notes which keys are heavy.
type WritePairs[K comparable, V any] struct{ Route Func[Route[keyed.Pair[K, V]]] }

// Finish implements Tail.
func (w WritePairs[K, V]) Finish(c *Call) (task.Output, error) {
	var heavy heavyKeys[K, V]
	out, err := Write[keyed.Pair[K, V]](w).write(c, heavy.observe)
	c.task.Metrics.HeavyKeys = heavy.report()
	return out, err
}

// WriteCombined ends a map stage by sending states in place of values.
type WriteCombined[K comparable, V, A any] struct {
	Combiner Func[keyed.Combiner[V, A]]
	Route    Func[Route[keyed.Pair[K, A]]]
	// Custom routes the values, if the user's code has a say in that. Otherwise a key's partition
	// cannot differ between attempts, and the digest need not cover it.
	Custom Func[Route[keyed.Pair[K, V]]]
}

// Finish implements Tail.
func (w WriteCombined[K, V, A]) Finish(c *Call) (task.Output, error) {
	m := newMapOutput(c, w.Route)
	defer m.close()
	combiner := must(keyed.NewPrecombiner(&c.space, w.Combiner.Open(&c.Scope), m.write))
	values := must(codec.For[keyed.Pair[K, V]]())
	var route Route[keyed.Pair[K, V]]
	if w.Custom != nil {
		route = w.Custom.Open(&c.Scope)
	}
	// The digest is of the values, since the states depend on their order.
	var digest ident.Digest
	var to []uint32
	err := read(c, 0, func(batch []keyed.Pair[K, V]) error {
		if route != nil {
			to = table.Resize(to, len(batch))
			if err := route(to, batch); err != nil {
				return err
			}
		}
		digest += values.Digest(batch, to)
		return combiner.Add(batch)
	})
	if err == nil {
		err = combiner.Flush()
	}
	if err != nil {
		return task.Output{}, err
	}
	return m.commit(digest)
}
