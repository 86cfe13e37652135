package frames

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
)

var sample = [][]byte{[]byte("one"), {}, bytes.Repeat([]byte("two"), 20), []byte("six")}

func encode(tag uint64, frames [][]byte) []byte {
	var out bytes.Buffer
	w := NewWriter(&out, tag)
	for _, f := range frames {
		_ = w.Append(f)
	}
	_, _ = w.End()
	return out.Bytes()
}

// decode fails the test if it is given anything but the start of want, or a false end.
func decode(t *testing.T, stream []byte, want [][]byte) error {
	r := NewReader(bytes.NewReader(stream), 1)
	for i := 0; ; i++ {
		frame, err := r.Next(i%2 == 0)
		switch {
		case errors.Is(err, io.EOF) && i == len(want):
			return nil
		case errors.Is(err, ErrDamaged):
			return err
		case err != nil || i == len(want) || !bytes.Equal(frame, want[i]):
			t.Fatalf("frame %d is %q: %v", i, frame, err)
		}
	}
}

func TestSizesAroundTheGatheringLimit(t *testing.T) {
	var frames [][]byte
	for _, n := range []int{gatherSize - 1, 1, gatherSize, 0, 5 * gatherSize, gatherSize / 2, gatherSize / 2} {
		frames = append(frames, bytes.Repeat([]byte{byte(len(frames))}, n))
	}
	if err := decode(t, encode(1, frames), frames); err != nil {
		t.Fatal(err)
	}
}

func TestEveryFlipAndCutIsFound(t *testing.T) {
	sound := encode(1, sample)
	damaged := [][]byte{encode(2, sample), sound[19:], slices.Concat(sound[:19], sound)}
	for bit := range 8 * len(sound) {
		flipped := bytes.Clone(sound)
		flipped[bit/8] ^= 1 << (bit % 8)
		damaged = append(damaged, flipped, sound[:bit/8])
	}
	for i, stream := range damaged {
		if decode(t, stream, sample) == nil {
			t.Fatalf("damage %d was not found", i)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(encode(1, sample))
	f.Fuzz(func(t *testing.T, stream []byte) { _ = decode(t, stream, sample) })
}
