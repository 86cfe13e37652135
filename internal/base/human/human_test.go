package human

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(0), "0 B"}, {Bytes(1023), "1,023 B"}, {Bytes(1536 << 20), "1.5 GiB"}, {Bytes(1 << 62), "4,096 PiB"},
		{Duration(400 * time.Microsecond), "0.4 ms"}, {Duration(2 * time.Second), "2 s"}, {Duration(59900 * time.Millisecond), "1 min 0 s"},
		{Duration(125 * time.Minute), "2 h 5 min"}, {Count(999), "999"},
		{About(1195070), "1,200,000"}, {About(23), "23"}, {Duration(2100), "2.1 µs"}, {Count(1250000), "1,250,000"}, {Count(-100000), "-100,000"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
