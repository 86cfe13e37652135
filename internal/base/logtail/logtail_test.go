package logtail

import (
	"slices"
	"strings"
	"testing"
)

func TestTheEndIsKeptHoweverItIsWritten(t *testing.T) {
	for _, c := range []struct{ text, bytes, lines string }{
		{"", "", ""},
		{"one\ntwo\n", "one\ntwo\n", "one\ntwo\n"},
		{"one\ntwo\nthree\nfour\nfive\n", "ur\nfive\n", "five\n"},
		{"one\na line over the limit\n", "e limit\n", "e limit\n"},
	} {
		for size := 1; size <= len(c.text)+1; size++ {
			b := New(8)
			for piece := range slices.Chunk([]byte(c.text), size) {
				if n, err := b.Write(piece); n != len(piece) || err != nil {
					t.Fatalf("Write(%q) = %d, %v", piece, n, err)
				}
			}
			if string(b.Bytes()) != c.bytes || b.String() != c.lines {
				t.Errorf("%q in pieces of %d: got %q and %q, want %q and %q", c.text, size, b.Bytes(), b, c.bytes, c.lines)
			}
		}
	}
}

func TestTheZeroBufferKeepsLimit(t *testing.T) {
	var b Buffer
	for range Limit {
		_, _ = b.Write([]byte("line\n"))
	}
	if got := b.String(); got != strings.Repeat("line\n", Limit/5) {
		t.Errorf("got %d bytes that begin %.10q, want the whole lines within %d", len(got), got, Limit)
	}
}
