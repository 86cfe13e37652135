package format

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomLines has lines of up to so many bytes.
func randomLines(rnd *rand.Rand, size, longest int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(strings.Repeat("x", longest-rnd.IntN(longest/2+2)+1)[1:])
		text.WriteByte('\n')
	}
	return text.String()[:size]
}

func TestCutAtByteEqualsCutAtString(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		buf := randomLines(rnd, rnd.IntN(3000), 1<<rnd.IntN(9))
		if rnd.IntN(10) == 0 {
			buf = strings.Repeat("\n", len(buf))
		}
		own, room := rnd.IntN(len(buf)+1), 1+rnd.IntN(700)
		got, want := make([]string, room), make([]string, room)
		n, at := cutAtByte(got, buf, '\n', own)
		wantN, wantAt := cutAtString(want, buf, "\n", own)
		if at != wantAt || !slices.Equal(got[:n], want[:wantN]) {
			t.Fatalf("%d lines end at %d, want %d at %d, with room for %d in the first %d bytes of %q", n, at, wantN, wantAt, room, own, buf)
		}
	}
}

func BenchmarkCutAtByte(b *testing.B) {
	for _, longest := range []int{12, 30, 100, 300, 2000} {
		b.Run(fmt.Sprint(longest), func(b *testing.B) {
			text, lines := randomLines(rand.New(rand.NewPCG(1, 0)), bufferSize, longest), make([]string, 512)
			b.SetBytes(bufferSize)
			for b.Loop() {
				for buf, n := text, 1; n > 0; {
					var at int
					n, at = cutAtByte(lines, buf, '\n', len(buf))
					buf = buf[at:]
				}
			}
		})
	}
}
