package ops

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/stage/task"
)

// Write ends a map stage by sending each record where its route says.
type Write struct{ Route Func[Route] }

// Finish implements Tail.
func (w Write) Finish(c *Call) (task.Output, error) {
	return w.write(c, func(record.Batch, []uint32) {})
}

func (w Write) write(c *Call, observe func(batch record.Batch, to []uint32)) (task.Output, error) {
	m := newMapOutput(c, c.link.Inputs[0].Type, w.Route)
	defer m.close()
	var digest ident.Digest
	err := c.read(0, func(batch record.Batch) error {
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
type WritePairs[K comparable] struct{ Route Func[Route] }

// Finish implements Tail.
func (w *WritePairs[K]) Finish(c *Call) (task.Output, error) {
	var heavy heavyKeys[K]
	out, err := Write(*w).write(c, heavy.observe)
	c.task.Metrics.HeavyKeys = heavy.report()
	return out, err
}

// WriteCombined ends a map stage by sending states in place of values.
type WriteCombined[K comparable, V, A any] struct {
	Combiner Func[keyed.Combiner[V, A]]
	Route    Func[Route]
	// Custom routes the values, if the user's code has a say in that. Otherwise a key's partition
	// cannot differ between attempts, and the digest need not cover it.
	Custom Func[Route]
}

// Finish implements Tail.
func (w *WriteCombined[K, V, A]) Finish(c *Call) (task.Output, error) {
	m := newMapOutput(c, record.TypeOf[keyed.Pair[K, A]](), w.Route)
	defer m.close()
	combiner := must(keyed.NewPrecombiner(&c.space, w.Combiner.Open(&c.Scope), typed[keyed.Pair[K, A]](m.write)))
	values := c.inputCodec(0)
	var route Route
	if w.Custom != nil {
		route = w.Custom.Open(&c.Scope)
	}
	// The digest is of the values, since the states depend on their order.
	var digest ident.Digest
	var to []uint32
	err := c.read(0, func(batch record.Batch) error {
		if route != nil {
			to = table.Resize(to, batch.Len())
			if err := route(to, batch); err != nil {
				return err
			}
		}
		digest += values.Digest(batch, to)
		return combiner.Add(record.Slice[keyed.Pair[K, V]](batch))
	})
	if err == nil {
		err = combiner.Flush()
	}
	if err != nil {
		return task.Output{}, err
	}
	return m.commit(digest)
}
