package ops

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/human"
	"github.com/iskra-go/iskra/internal/keyed"
	"github.com/iskra-go/iskra/internal/table"
	"github.com/iskra-go/iskra/internal/task"
)

func result[T any](records []T, err error) (task.Output, error) {
	if err != nil {
		return task.Output{}, err
	}
	value, err := EncodeAll(nil, records)
	return task.Output{Value: value}, err
}

// Collect gives a partition's records, or its first Limit if that is positive.
type Collect[T any] struct{ Limit int }

// Finish implements Tail.
func (t Collect[T]) Finish(c *Call) (task.Output, error) {
	records, most := must(codec.For[T]()), c.task.Env.Conf.MaxResultSize
	list, n := make([]byte, 8, 32), 0
	err := read(c, 0, func(batch []T) (err error) {
		if t.Limit > 0 {
			batch = batch[:min(len(batch), t.Limit-n)]
		}
		if list, err = records.Append(list, batch); err != nil {
			return err
		}
		if most > 0 && int64(len(list)) > most {
			return c.refuse("the records of partition %d alone are larger than driver.max-result-size (%s); "+
				"write them to files, use more partitions with All, or raise the setting", c.Partition, human.Bytes(most))
		}
		if n += len(batch); n == t.Limit {
			return errEnough
		}
		return nil
	})
	binary.LittleEndian.PutUint64(list, uint64(n))
	return task.Output{Value: list}, ignoreEnough(err)
}

// Count gives the number of records in a partition.
type Count[T any] struct{}

// Finish implements Tail.
func (Count[T]) Finish(c *Call) (task.Output, error) {
	n := make([]int64, 1)
	return result(n, read(c, 0, func(batch []T) error {
		n[0] += int64(len(batch))
		return nil
	}))
}

// Fold gives the state that a combiner makes of a partition.
type Fold[T, A any] struct {
	Combiner Func[keyed.Combiner[T, A]]
	// Empty is the result for a partition with no records. Nil means no state.
	Empty []byte
}

// Finish implements Tail.
func (f Fold[T, A]) Finish(c *Call) (task.Output, error) {
	combiner, stop := f.Combiner.Open(&c.Scope), c.stop
	// As in a table of states: any record may become part of the state, and be changed there.
	values, err := codec.For[T]()
	mutable := err == nil && values.Mutable() && must(codec.For[A]()).Mutable()
	var state []A
	var owned []T
	err = read(c, 0, func(batch []T) error {
		if mutable {
			owned = append(owned[:0], batch...)
			values.Clone(owned, new(codec.Arena))
			batch = owned
		}
		if state == nil {
			state, batch = []A{combiner.Create(batch[0])}, batch[1:]
		}
		sum := state[0]
		for i := range batch {
			if stop.Load() {
				return c.Ctx.Err()
			}
			sum = combiner.Add(sum, batch[i])
		}
		state[0] = sum
		return nil
	})
	if state == nil && f.Empty != nil {
		return task.Output{Value: slices.Clone(f.Empty)}, err
	}
	return result(state, err)
}

// Top gives the first N records of a partition in an order.
type Top[T any] struct {
	N       int
	Ranking Func[Ranking[T]]
}

// Finish implements Tail.
func (t Top[T]) Finish(c *Call) (task.Output, error) {
	ranking, records := t.Ranking.Open(&c.Scope), must(codec.For[T]())
	var best []T
	var arena codec.Arena
	pruned := false // best[t.N-1] is then the one to beat
	err := read(c, 0, func(batch []T) error {
		before := len(best)
		for i := range batch {
			if !pruned || ranking.Compare(&batch[i], &best[t.N-1]) < 0 {
				best = append(best, batch[i])
			}
		}
		if records.Clone(best[before:], &arena); len(best)/2 >= t.N {
			best, pruned = Least(best, t.N, ranking), true
		}
		return nil
	})
	return result(Least(best, t.N, ranking), err)
}

// Least sorts records, stably, and keeps the first n.
func Least[T any](records []T, n int, ranking Ranking[T]) []T {
	pair := make([]T, 2)
	slices.SortStableFunc(records, func(a, b T) int {
		pair[0], pair[1] = a, b
		return ranking.Compare(&pair[0], &pair[1])
	})
	n = min(n, len(records))
	clear(records[n:])
	return records[:n]
}

// KeyOrder is the order of pairs by a number.
type KeyOrder[V any] struct{}

// Open implements Func.
func (KeyOrder[V]) Open(*Scope) func(a, b keyed.Pair[uint64, V]) int {
	return func(a, b keyed.Pair[uint64, V]) int { return cmp.Compare(a.Key, b.Key) }
}

// Run gives what a function makes of a partition.
type Run[T, U any] struct {
	F Func[func(*Call, iter.Seq[T]) (U, error)]
}

// Finish implements Tail.
func (r Run[T, U]) Finish(c *Call) (task.Output, error) {
	var failed error
	u, err := r.F.Open(&c.Scope)(c, inputSequence[T](c, 0, &failed))
	return result([]U{u}, firstOf(err, &failed))
}

// Each is the function for [Run] that calls another for each record.
type Each[T any] struct{ F Func[func(T) error] }

// Open implements Func.
func (e Each[T]) Open(s *Scope) func(*Call, iter.Seq[T]) (struct{}, error) {
	f := e.F.Open(s)
	return func(_ *Call, in iter.Seq[T]) (none struct{}, _ error) {
		for v := range in {
			if err := f(v); err != nil {
				return none, err
			}
		}
		return none, nil
	}
}

// Matching is the kernel that gives the values of one key.
type Matching[K comparable, V any] struct{ Key Func[K] }

// Open implements Func.
func (m Matching[K, V]) Open(s *Scope) Kernel[keyed.Pair[K, V], V] {
	keys := must(table.NewKeys[K]())
	var wanted table.Index[K]
	ids := wanted.Insert(must(keys, table.Load(keys, []K{m.Key.Open(s)})), nil)
	return func(dst []V, in []keyed.Pair[K, V]) (n int, _ error) {
		if err := table.Load(keys, in); err != nil {
			return 0, err
		}
		ids = wanted.Find(keys, ids)
		for i, id := range ids {
			if id != table.Missing {
				dst[n] = in[i].Value
				n++
			}
		}
		return n, nil
	}
}
