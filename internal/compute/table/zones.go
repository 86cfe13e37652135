package table

import (
	"strings"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

// zoneList holds, for each key of an index, the zones of its times. Once two records of a key have
// disagreed on them it holds the empty string, which stands for UTC. This is the rule of [Keys.Unite].
type zoneList struct {
	ofKey []string
	bytes int64
}

func (z *zoneList) size() int64 { return 16*int64(cap(z.ofKey)) + z.bytes }

// merge takes in the zones of a batch whose keys have just been numbered.
func (z *zoneList) merge(zones []string, ids []uint32) {
	for i, id := range ids {
		n := len(z.ofKey)
		switch {
		case int(id) < n:
			if z.ofKey[id] != zones[i] {
				z.ofKey[id] = ""
			}
		case n > 0 && z.ofKey[n-1] == zones[i]: // most inputs have one zone
			z.ofKey = append(z.ofKey, z.ofKey[n-1])
		default:
			z.ofKey = append(z.ofKey, strings.Clone(zones[i]))
			z.bytes += int64(len(zones[i]))
		}
	}
}

// restore gives the zones of the keys with the given numbers, in the memory of dst.
func (z *zoneList) restore(dst []string, ids []uint32) []string {
	dst = Resize(dst, len(ids))
	for i, id := range ids {
		dst[i] = z.ofKey[id]
	}
	return dst
}

// Unify gives the records whose keys differ only in their zones the same key, so that == agrees on which are equal.
// It leaves keys that have no canonical form as they are.
func Unify(key *record.Type, records record.Batch) {
	keys, err := NewKeys(key)
	if err != nil || !keys.Zoned() || keys.Load(records) != nil {
		return
	}
	var index Index
	ids := index.Insert(keys, nil)
	for i, id := range ids {
		if index.zones.ofKey[id] == "" {
			_ = index.Restore(keys, records.Cut(i, i+1), ids[i:i+1]) // the forms are its own
		}
	}
}
