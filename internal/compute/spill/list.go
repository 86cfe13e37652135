package spill

import (
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

const (
	pageBits = 12
	pageLen  = 1 << pageBits
)

// List is a sequence of records in memory that knows its size. It grows by pages, so it seldom moves any.
type List struct {
	codec *codec.Codec
	pages []record.Batch
	last  record.Buffer // the memory of the last page
	arena codec.Arena
	len   int
	size  int64
}

// NewList makes an empty list.
func NewList(c *codec.Codec) List { return List{codec: c} }

// Len is the number of records.
func (l *List) Len() int { return l.len }

// Size is the memory in use, in bytes.
func (l *List) Size() int64 { return l.size }

// At points to a record.
func (l *List) At(i uint32) record.Ref { return l.pages[i>>pageBits].At(int(i & (pageLen - 1))) }

// Pages are the records, in order. All pages but the last have the same length, in every list.
func (l *List) Pages() []record.Batch { return l.pages }

// Each gives f the pages.
func (l *List) Each(f record.Sink) error {
	for _, page := range l.pages {
		if err := f(page); err != nil {
			return err
		}
	}
	return nil
}

// Append adds records. Unless they are dense it copies what they point to, so that a short
// string cannot pin a long buffer. Dense records are those that were just decoded together.
func (l *List) Append(records record.Batch, dense bool) {
	l.size += int64(records.Len())*l.codec.Type.Size() + l.codec.Size(records)
	for records.Len() > 0 {
		if l.len%pageLen == 0 {
			l.pages, l.last = append(l.pages, record.Batch{}), record.Buffer{Type: l.codec.Type}
			if l.len > 0 { // the first page grows instead, as most lists stay short
				l.last.Extend(pageLen)
				l.last.Truncate(0)
			}
		}
		n := min(records.Len(), pageLen-l.len%pageLen)
		added := l.last.Append(records.Cut(0, n))
		if !dense {
			l.codec.Clone(added, &l.arena)
		}
		l.pages[len(l.pages)-1], l.len, records = l.last.Records(), l.len+n, records.From(n)
	}
}

// Reset empties the list and lets go of its memory.
func (l *List) Reset() { *l = NewList(l.codec) }
