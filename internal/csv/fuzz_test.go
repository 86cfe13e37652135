package csv

import (
	stdcsv "encoding/csv"
	"reflect"
	"strings"
	"testing"
)

func addSeeds(add func(text string)) {
	for _, text := range layouts {
		add(text)
	}
	add("a,b\n\"x\n,\"\"\",\"\"y\n# \"\n \"q\" ,5\" \r\n\"open")
}

func FuzzAgreesWithEncodingCSV(f *testing.F) {
	addSeeds(func(text string) { f.Add(text) })
	f.Fuzz(func(t *testing.T, text string) {
		// encoding/csv changes CRLF inside quotes, and does not end a record at CR.
		text = strings.ReplaceAll(text, "\r", "\n")
		var got [][]string
		faulty := false
		s := scanner{grammar: grammar{separator: ","}}
		for s.reset(text, true); s.next(); {
			got, faulty = append(got, s.values()), faulty || s.fault != nil
		}
		r := stdcsv.NewReader(strings.NewReader(text))
		r.FieldsPerRecord = -1
		if want, err := r.ReadAll(); err == nil && (faulty || !reflect.DeepEqual(got, want)) {
			t.Fatalf("got %q (faulty: %v), want %q", got, faulty, want)
		}
	})
}

// FuzzGrammar holds the scanner and advance to the plain state machine.
func FuzzGrammar(f *testing.F) {
	addSeeds(func(text string) {
		f.Add(text, byte(','), false)
		f.Add(text, byte('\t'), true)
	})
	f.Fuzz(func(t *testing.T, text string, separator byte, padded bool) {
		if separator >= 128 || !canSeparate(rune(separator)) || separator == '#' || separator == ' ' && padded {
			t.Skip()
		}
		blocks, portable := make([]block, len(text)/64), make([]block, len(text)/64)
		mark(blocks, []byte(text), separator)
		if markPortably(portable, []byte(text), separator); !reflect.DeepEqual(blocks, portable) {
			t.Fatalf("marks %x, but portably %x", blocks, portable)
		}
		g := grammar{string(rune(separator)), '#', padded}
		var want, got []int // where records end
		for start := range states {
			at := start
			for i := range len(text) {
				next := g.step(at, text[i])
				if start == atLineStart && next == atLineStart && at != atLineStart && at != inComment {
					want = append(want, i)
				}
				at = next
			}
			if leapt := g.advance(start, text); leapt != at {
				t.Fatalf("from state %d, advance gives %d, want %d", start, leapt, at)
			}
		}
		s := scanner{grammar: g}
		for s.reset(text, false); s.next(); {
			got = append(got, s.end)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("records end at %v, want %v", got, want)
		}
	})
}

func FuzzSplitSizeChangesNothing(f *testing.F) {
	addSeeds(func(text string) { f.Add(text, uint8(2), uint8(len(text))) })
	f.Fuzz(func(t *testing.T, text string, size, flags uint8) {
		opts := options{NoHeader.Read(flags&1 != 0), Ragged.Read(flags&2 != 0)}
		if flags&4 != 0 {
			opts = append(opts, Comment.Read('#'))
		}
		sizes := []int64{int64(size) + 1 + int64(len(text))/200}
		read[map[string]string](t, text, sizes, opts...)
		read[sale](t, text, sizes, opts...)
	})
}
