package checkpoint

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A file that has been changed in any way gives an error, after none but the right frames.
func FuzzRead(f *testing.F) {
	f.Add([]byte("one,,three"), uint(0), []byte{}, uint(0))
	f.Add([]byte("one,two"), uint(len(magic)), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, uint(8))
	f.Add([]byte("one,two"), uint(len(magic)), []byte{}, uint(headerSize+3))
	path := filepath.Join(f.TempDir(), "part")
	f.Fuzz(func(t *testing.T, text []byte, at uint, inserted []byte, removed uint) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		want := bytes.Split(text, []byte(","))
		w, err := Create(t.Context(), path)
		must(err)
		for _, frame := range want {
			must(w.Append(frame))
		}
		file, err := w.Finish()
		must(err)
		written, err := os.ReadFile(path)
		must(err)
		at %= uint(len(written))
		changed := slices.Concat(written[:at], inserted, written[at+min(removed, uint(len(written))-at):])
		must(os.WriteFile(path, changed, 0o600))

		var got [][]byte
		err = file.Read(t.Context(), func(frame []byte) error {
			got = append(got, frame)
			return nil
		})
		if len(got) > len(want) || !slices.EqualFunc(got, want[:len(got)], bytes.Equal) {
			t.Fatalf("read %q from a file of %q", got, want)
		}
		if whole := bytes.HasPrefix(changed, written); whole != (err == nil) || whole && len(got) < len(want) {
			t.Fatalf("read %d of %d frames with the error %v; the file is whole: %v", len(got), len(want), err, whole)
		}
	})
}
