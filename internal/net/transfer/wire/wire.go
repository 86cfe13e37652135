// Package wire reads and writes the fields of the compact binary messages of package store.
//
// Those are the ones too large or too frequent for protobuf: map statuses, their tables, and the
// requests on data connections. A [Reader] never panics, and never gives a count that the
// remaining bytes could not hold.
package wire

import (
	"encoding/binary"
	"errors"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// ErrMalformed is the error for a message that is cut short, too long or out of range.
var ErrMalformed = errors.New("malformed message")

// AppendInts appends each value as a varint. Negative ones take ten bytes.
func AppendInts(dst []byte, values ...int64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, uint64(v))
	}
	return dst
}

// AppendBytes appends b after its length.
func AppendBytes[B ~[]byte | ~string](dst []byte, b B) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendLocation appends l.
func AppendLocation(dst []byte, l ident.Location) []byte {
	for _, s := range [...]string{string(l.Executor), l.Host, l.Addr, l.Service, l.Dir} {
		dst = AppendBytes(dst, s)
	}
	return dst
}

// Reader takes fields from a message. After the first bad one all are zero, and Close fails.
type Reader struct {
	rest []byte
	bad  bool
}

// NewReader reads b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

func (r *Reader) fail() { r.rest, r.bad = nil, true }

// Int reads a varint.
func (r *Reader) Int() int64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return int64(v)
}

// Index reads a varint from 0 up to but not including end.
func (r *Reader) Index(end int) int {
	v := r.Int()
	if v < 0 || v >= int64(end) {
		r.fail()
		return 0
	}
	return int(v)
}

// Count reads the number of items that follow, each of which takes at least width bytes.
func (r *Reader) Count(width int) int {
	v := r.Int()
	if v < 0 || v > int64(len(r.rest)/width) {
		r.fail()
		return 0
	}
	return int(v)
}

// Word reads eight little-endian bytes.
func (r *Reader) Word() uint64 {
	if len(r.rest) < 8 {
		r.fail()
		return 0
	}
	v := binary.LittleEndian.Uint64(r.rest)
	r.rest = r.rest[8:]
	return v
}

// Bytes reads what AppendBytes wrote. The result aliases the message.
func (r *Reader) Bytes() []byte {
	n := r.Count(1)
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text is Bytes as a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Location reads what AppendLocation wrote.
func (r *Reader) Location() ident.Location {
	return ident.Location{Executor: ident.Executor(r.Text()), Host: r.Text(), Addr: r.Text(), Service: r.Text(), Dir: r.Text()}
}

// Close reports whether the fields were sound and made up the whole message.
func (r *Reader) Close() error {
	if r.bad || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}
