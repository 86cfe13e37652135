package ops

import (
	"github.com/iskra-go/iskra/internal/compute/keyed"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Reducing is the combiner whose states are values.
type Reducing[V any] struct{ F Snapshot[func(V, V) V] }

// Open implements Func.
func (r *Reducing[V]) Open(s *Scope) keyed.Combiner[V, V] {
	return keyed.Combiner[V, V]{Merge: Open(s, r.F)}.Merging()
}

// Aggregating is the combiner whose states start from a copy of Zero.
type Aggregating[V, A any] struct {
	Zero  []byte
	Add   Snapshot[func(A, V) A]
	Merge Snapshot[func(A, A) A]
}

// Open implements Func.
func (a *Aggregating[V, A]) Open(s *Scope) keyed.Combiner[V, A] {
	zero, add, copyOf := record.Slice[A](must(Decode(record.TypeOf[A](), a.Zero)))[0], Open(s, a.Add), copier[A]()
	return keyed.Combiner[V, A]{Create: func(v V) A { return add(copyOf(zero), v) }, Add: add, Merge: Open(s, a.Merge)}
}

// Combining is the combiner made of three functions of the user's.
type Combining[V, A any] struct {
	Create Snapshot[func(V) A]
	Add    Snapshot[func(A, V) A]
	Merge  Snapshot[func(A, A) A]
}

// Open implements Func.
func (c *Combining[V, A]) Open(s *Scope) keyed.Combiner[V, A] {
	// What create returns may be shared, with a broadcast for one, and is about to be changed.
	create, copyOf := Open(s, c.Create), copier[A]()
	return keyed.Combiner[V, A]{Create: func(v V) A { return copyOf(create(v)) }, Add: Open(s, c.Add), Merge: Open(s, c.Merge)}
}

// copier gives a function that copies whatever of a value could be changed.
func copier[T any]() func(T) T {
	c := must(codec.Of(record.TypeOf[T]()))
	if !c.Mutable() {
		return func(v T) T { return v }
	}
	one := make([]T, 1)
	return func(v T) T {
		one[0] = v
		c.Clone(record.Of(one), nil)
		return one[0]
	}
}
