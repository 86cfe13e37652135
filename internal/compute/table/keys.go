// Package table numbers keys, a batch at a time.
//
// An [Index] gives each distinct key the next free number, and its user keeps whatever belongs to
// the key in a slice under that number. Working on whole batches lets the processor wait for many
// cache misses at once. An index holds no pointer for each key, so the collector has nothing to scan.
package table

import (
	"slices"
	"strings"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/codec"
)

// Keys holds one batch of keys in canonical form. It is reused from batch to batch.
type Keys[K comparable] struct {
	codec *codec.Key[K]
	forms
}

// forms are a batch's keys as words or else as strings.
type forms struct {
	hashes  []uint64
	words   []uint64
	strings []string
	shorts  []hashing.Short // for a long string, its hash and longMark
	scratch []byte

	// zones are those of each key's times, if the type of key can hold any.
	zones       []string
	zoneScratch []byte
}

// longMark stands in the length byte of a Short for a string that does not fit.
const longMark = 0xff << 56

// NewKeys makes an empty batch.
func NewKeys[K comparable]() (*Keys[K], error) {
	c, err := codec.KeyFor[K]()
	return &Keys[K]{codec: c}, err
}

// HashIsKey reports whether different keys always have different hashes.
func (k *Keys[K]) HashIsKey() bool { return k.codec.IsWord() }

// Hashes are those of the keys last loaded, and the same in every process.
func (k *Keys[K]) Hashes() []uint64 { return k.hashes }

// Load reads the key that is the first field of each record.
func Load[R any, K comparable](k *Keys[K], records []R) error {
	k.hashes = Resize(k.hashes, len(records))
	if k.codec.IsWord() {
		k.words = Resize(k.words, len(records))
		codec.Words(k.codec, k.words, records)
		k.hashWords()
		return nil
	}
	k.strings, k.shorts = Resize(k.strings, len(records)), Resize(k.shorts, len(records))
	if err := codec.Strings(k.codec, k.strings, records, &k.scratch); err != nil {
		return err
	}
	k.hashStrings()
	if k.codec.Zoned() {
		k.zones = Resize(k.zones, len(records))
		codec.Zones(k.codec, k.zones, records, &k.zoneScratch)
	}
	return nil
}

func (f *forms) hashWords() {
	hashes := f.hashes[:len(f.words)]
	for i, w := range f.words {
		hashes[i] = hashing.Word(w)
	}
}

func (f *forms) hashStrings() {
	hashes, shorts := f.hashes[:len(f.strings)], f.shorts[:len(f.strings)]
	for i, s := range f.strings {
		if len(s) <= hashing.MaxShort {
			short := hashing.Pack(s)
			shorts[i], hashes[i] = short, short.Hash()
		} else {
			h := hashing.String(s)
			shorts[i], hashes[i] = hashing.Short{Lo: h, Hi: longMark}, h
		}
	}
}

// Compare puts keys in an arbitrary but fixed order, in which it agrees with an [Index] on which
// are equal. Both must have been loaded before, which proves that they have a canonical form.
// It overwrites the batch.
func (k *Keys[K]) Compare(a, b K) int {
	if a == b {
		return 0
	}
	_ = Load(k, []K{a, b})
	if k.codec.IsWord() {
		return slices.Compare(k.words[:1], k.words[1:])
	}
	return slices.Compare(k.strings[:1], k.strings[1:])
}

// Zoned reports whether equal keys may differ in the zones of their times.
func (k *Keys[K]) Zoned() bool { return k.codec.Zoned() }

// Common gives the key that stands for two equal ones: either of them if they agree on their zones,
// and otherwise the key in UTC. The order in which many are merged so makes no difference.
// Like Compare, it is for keys that have been loaded before, and overwrites the batch.
func (k *Keys[K]) Common(a, b K) K {
	if !k.Zoned() || a == b {
		return a
	}
	both := []K{a, b}
	_ = Load(k, both)
	if k.zones[0] != k.zones[1] {
		_ = codec.SetStrings(k.codec, both[:1], []string{strings.Clone(k.strings[0])})
	}
	return both[0]
}

// Canonical gives a key as an [Index] would give it back. It overwrites the batch.
func (k *Keys[K]) Canonical(key K) (K, error) {
	if k.codec.Exact() {
		return key, nil
	}
	one := []K{key}
	if err := Load(k, one); err != nil {
		return key, err
	}
	if k.codec.IsWord() {
		codec.SetWords(k.codec, one, k.words)
		return one[0], nil
	}
	k.strings[0] = strings.Clone(k.strings[0])
	err := restoreStrings(k, one)
	return one[0], err
}

// restoreStrings is the inverse of Load, for keys that are not words.
func restoreStrings[R any, K comparable](k *Keys[K], records []R) error {
	if err := codec.SetStrings(k.codec, records, k.strings); err != nil || !k.Zoned() {
		return err
	}
	return codec.SetZones(k.codec, records, k.zones)
}

// Resize returns a slice of length n, in s's memory if that is enough. Its contents are arbitrary.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}
