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
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// Keys holds one batch of keys in canonical form. It is reused from batch to batch.
// Its methods take records that are keys, or that start with theirs.
type Keys struct {
	codec *codec.Key
	forms
	// a and b hold single keys, to compare them without disturbing the batch.
	a, b *Keys
}

// forms are a batch's keys as words or else as strings.
type forms struct {
	hashes  []uint64
	words   []uint64
	strings []string
	shorts  []hashing.Short // for a long string, its hash and longMark
	scratch []byte

	// unhashed says that hashes has only its length so far. A table of few words never asks for them.
	unhashed  bool
	shortlist shortlist

	// zones are those of each key's times, if the type of key can hold any.
	zones       []string
	zoneScratch []byte
}

// longMark stands in the length byte of a Short for a string that does not fit.
const longMark = 0xff << 56

// NewKeys makes an empty batch.
func NewKeys(t *record.Type) (*Keys, error) {
	c, err := codec.KeyOf(t)
	return &Keys{codec: c}, err
}

// Another makes an empty batch for the same type of key.
func (k *Keys) Another() *Keys { return &Keys{codec: k.codec} }

// Type is that of a key.
func (k *Keys) Type() *record.Type { return k.codec.Type }

// HashIsKey reports whether different keys always have different hashes.
func (k *Keys) HashIsKey() bool { return k.codec.IsWord() }

// Hashes are those of the keys last loaded, and the same in every process.
func (k *Keys) Hashes() []uint64 { return k.allHashes() }

// Forms are the canonical forms of the keys last loaded, unless [Keys.HashIsKey].
func (k *Keys) Forms() []string { return k.strings }

// Load reads the key of each record.
func (k *Keys) Load(records record.Batch) error {
	n := records.Len()
	k.hashes = Resize(k.hashes, n)
	if k.codec.IsWord() {
		k.words = Resize(k.words, n)
		k.codec.Words(k.words, records)
		k.unhashed = true
		return nil
	}
	k.strings, k.shorts = Resize(k.strings, n), Resize(k.shorts, n)
	if err := k.codec.Strings(k.strings, records, &k.scratch); err != nil {
		return err
	}
	k.hashStrings()
	if k.codec.Zoned() {
		k.zones = Resize(k.zones, n)
		k.codec.Zones(k.zones, records, &k.zoneScratch)
	}
	return nil
}

func (f *forms) allHashes() []uint64 {
	if !f.unhashed {
		return f.hashes
	}
	f.unhashed = false
	hashes := f.hashes[:len(f.words)]
	for i, w := range f.words {
		hashes[i] = hashing.Word(w)
	}
	return hashes
}

func (f *forms) hashStrings() {
	hashes, shorts := f.hashes[:len(f.strings)], f.shorts[:len(f.strings)]
	for i, s := range f.strings {
		if len(s) <= hashing.MaxShort {
			var short hashing.Short
			if hashing.Wide(s) {
				short = hashing.PackWide(s)
			} else {
				short = hashing.Pack(s)
			}
			shorts[i], hashes[i] = short, short.Hash()
		} else {
			h := hashing.String(s)
			shorts[i], hashes[i] = hashing.Short{Lo: h, Hi: longMark}, h
		}
	}
}

// loadTwo loads two keys into k.a and k.b. Both have been loaded before, which proves that it cannot fail.
func (k *Keys) loadTwo(a, b record.Ref) {
	if k.a == nil {
		k.a, k.b = k.Another(), k.Another()
	}
	_ = k.a.Load(k.codec.Type.One(a))
	_ = k.b.Load(k.codec.Type.One(b))
}

// Compare puts keys in an arbitrary but fixed order, in which it agrees with an [Index] on which
// are equal. Both must have been loaded before.
func (k *Keys) Compare(a, b record.Ref) int {
	if k.codec.Identical(a, b) {
		return 0
	}
	k.loadTwo(a, b)
	if k.codec.IsWord() {
		return slices.Compare(k.a.words, k.b.words)
	}
	return slices.Compare(k.a.strings, k.b.strings)
}

// Zoned reports whether equal keys may differ in the zones of their times.
func (k *Keys) Zoned() bool { return k.codec.Zoned() }

// Unite makes key stand for an equal key too: it stays as it is if they agree on their zones,
// and otherwise moves to UTC. The order in which many are united makes no difference.
// Both must have been loaded before.
func (k *Keys) Unite(key, equal record.Ref) {
	if !k.Zoned() || k.codec.Identical(key, equal) {
		return
	}
	k.loadTwo(key, equal)
	if k.a.zones[0] != k.b.zones[0] {
		_ = k.codec.SetStrings(k.codec.Type.One(key), []string{strings.Clone(k.a.strings[0])}) // the form is its own
	}
}

// Canonicalize changes a key to what an [Index] would give back for it. It overwrites the batch.
func (k *Keys) Canonicalize(key record.Ref) error {
	if k.codec.Exact() {
		return nil
	}
	one := k.codec.Type.One(key)
	if err := k.Load(one); err != nil {
		return err
	}
	if k.codec.IsWord() {
		k.codec.SetWords(one, k.words)
		return nil
	}
	k.strings[0] = strings.Clone(k.strings[0])
	return k.restoreStrings(one)
}

// restoreStrings is the inverse of Load, for keys that are not words.
func (k *Keys) restoreStrings(records record.Batch) error {
	if err := k.codec.SetStrings(records, k.strings); err != nil || !k.Zoned() {
		return err
	}
	return k.codec.SetZones(records, k.zones)
}

// Resize returns a slice of length n, in s's memory if that is enough. Its contents are arbitrary.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}
