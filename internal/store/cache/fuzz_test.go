package cache

import (
	"bytes"
	"testing"
)

func FuzzHeader(f *testing.F) {
	f.Add((&header{Level{Memory: true, Encoded: true}, 7, []byte("meta"), 1, 2}).encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		h, err := parseHeader(b)
		if err != nil {
			return
		}
		if again, err := parseHeader(h.encode()); err != nil || !bytes.Equal(again.encode(), h.encode()) {
			t.Fatalf("%+v came back as %+v: %v", h, again, err)
		}
	})
}
