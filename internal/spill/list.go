package spill

import (
	"github.com/iskra-go/iskra/internal/codec"
	"github.com/iskra-go/iskra/internal/table"
)

const (
	pageBits = 12
	pageLen  = 1 << pageBits
)

// List is a sequence of records in memory that knows its size. It grows by pages, so it never moves.
type List[T any] struct {
	codec *codec.Codec[T]
	pages [][]T
	arena codec.Arena
	len   int
	size  int64
}

// NewList makes an empty list.
func NewList[T any](c *codec.Codec[T]) List[T] { return List[T]{codec: c} }

// Len is the number of records.
func (l *List[T]) Len() int { return l.len }

// Size is the memory in use, in bytes.
func (l *List[T]) Size() int64 { return l.size }

// At points to a record.
func (l *List[T]) At(i uint32) *T { return &l.pages[i>>pageBits][i&(pageLen-1)] }

// Pages are the records, in order.
func (l *List[T]) Pages() [][]T { return l.pages }

// Append adds records. Unless they are dense it copies what they point to, so that a short
// string cannot pin a long buffer. Dense records are those that were just decoded together.
func (l *List[T]) Append(records []T, dense bool) {
	l.size += int64(len(records))*table.SizeOf[T]() + l.codec.Size(records)
	for len(records) > 0 {
		if l.len == 0 {
			l.pages = append(l.pages, nil) // the first page grows, as most lists stay short
		} else if l.len%pageLen == 0 {
			l.pages = append(l.pages, make([]T, 0, pageLen))
		}
		page, n := &l.pages[len(l.pages)-1], min(len(records), pageLen-l.len%pageLen)
		if *page = append(*page, records[:n]...); !dense {
			l.codec.Clone((*page)[len(*page)-n:], &l.arena)
		}
		l.len, records = l.len+n, records[n:]
	}
}

// Reset empties the list and lets go of its memory.
func (l *List[T]) Reset() { *l = NewList(l.codec) }
