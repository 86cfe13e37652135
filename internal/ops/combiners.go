package ops

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/keyed"
)

// Reducing is the combiner whose states are values.
type Reducing[V any] struct{ F Func[func(V, V) V] }

// Open implements Func.
func (r Reducing[V]) Open(s *Scope) keyed.Combiner[V, V] {
	return keyed.Combiner[V, V]{Merge: r.F.Open(s)}.Merging()
}

// Aggregating is the combiner whose states start from a copy of Zero.
type Aggregating[V, A any] struct {
	Zero  []byte
	Add   Func[func(A, V) A]
	Merge Func[func(A, A) A]
}

// Open implements Func.
func (a Aggregating[V, A]) Open(s *Scope) keyed.Combiner[V, A] {
	zero, add, copyOf := must(DecodeOne[A](a.Zero)), a.Add.Open(s), copier[A]()
	return keyed.Combiner[V, A]{Create: func(v V) A { return add(copyOf(zero), v) }, Add: add, Merge: a.Merge.Open(s)}
}

// Combining is the combiner made of three functions of the user's.
type Combining[V, A any] struct {
	Create Func[func(V) A]
	Add    Func[func(A, V) A]
	Merge  Func[func(A, A) A]
}

// Open implements Func.
func (c Combining[V, A]) Open(s *Scope) keyed.Combiner[V, A] {
	// What create returns may be shared, with a broadcast for one, and is about to be changed.
	create, copyOf := c.Create.Open(s), copier[A]()
	return keyed.Combiner[V, A]{Create: func(v V) A { return copyOf(create(v)) }, Add: c.Add.Open(s), Merge: c.Merge.Open(s)}
}

// copier gives a function that copies whatever of a value could be changed.
func copier[T any]() func(T) T {
	c := must(codec.For[T]())
	if !c.Mutable() {
		return func(v T) T { return v }
	}
	one, arena := make([]T, 1), new(codec.Arena)
	return func(v T) T {
		one[0] = v
		c.Clone(one, arena)
		return one[0]
	}
}
