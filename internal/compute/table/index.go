package table

import "github.com/iskra-go/iskra/internal/encoding/record"

// Missing is the number that [Index.Find] gives to a key that is not there.
const Missing = record.None

// MaxKeys is the most keys that an index may be given before it is reset.
const MaxKeys = 1 << 30

// Index numbers keys from 0, in the order of their first arrival. The zero value is empty.
// Once nothing is being inserted, any number of goroutines may use it, each with its own [Keys].
type Index struct {
	words   wordIndex
	strings stringIndex
	zones   zoneList
}

// Len is the number of distinct keys.
func (x *Index) Len() int { return len(x.words.keys) + len(x.strings.keys) }

// Size is the memory in use, in bytes.
func (x *Index) Size() int64 { return x.words.size() + x.strings.size() + x.zones.size() }

// Growth is about how many bytes more are in use while so many keys are inserted.
func (x *Index) Growth(keys int) int64 {
	now := max(cap(x.words.keys), cap(x.strings.keys))
	grown := capacityFor(x.Len()+keys, now)
	if now == 0 || grown == now {
		return 0
	}
	return (x.words.size() + x.strings.size() - x.strings.pageBytes) * int64(grown/now)
}

// Clear forgets the keys, and keeps the room for them.
func (x *Index) Clear() {
	x.words.clear()
	x.strings.clear()
	x.zones = zoneList{}
}

// Insert numbers the loaded keys, and returns their numbers in the memory of ids.
func (x *Index) Insert(k *Keys, ids []uint32) []uint32 {
	ids = Resize(ids, len(k.hashes))
	if k.codec.IsWord() {
		x.words.insert(&k.forms, ids)
	} else {
		x.strings.insert(&k.forms, ids)
	}
	if k.Zoned() {
		x.zones.merge(k.zones, ids)
	}
	return ids
}

// Find is like Insert, and gives [Missing] for a new key.
func (x *Index) Find(k *Keys, ids []uint32) []uint32 {
	ids = Resize(ids, len(k.hashes))
	switch {
	case x.Len() == 0:
		for i := range ids {
			ids[i] = Missing
		}
	case k.codec.IsWord():
		x.words.find(&k.forms, ids)
	default:
		x.strings.find(&k.forms, ids)
	}
	return ids
}

// Restore stores the keys with the given numbers in the first field of each record. It overwrites k.
func (x *Index) Restore(k *Keys, records record.Batch, ids []uint32) error {
	if k.codec.IsWord() {
		k.words, k.unhashed = Resize(k.words, len(ids)), false
		for i, id := range ids {
			k.words[i] = x.words.keys[id]
		}
		k.codec.SetWords(records, k.words)
		return nil
	}
	k.strings = Resize(k.strings, len(ids))
	x.strings.restore(&k.forms, ids)
	if k.Zoned() {
		k.zones = x.zones.restore(k.zones, ids)
	}
	return k.restoreStrings(records)
}
