// Package bloom is a Bloom filter of keys' hashes, in which each key has one word and so costs one load.
//
// A key's word is chosen as its partition is. So a filter of n*k words is made of n parts,
// each of which can be filled from one of n hash partitions alone.
package bloom

import "github.com/iskra-go/iskra/internal/base/hashing"

// KeysPerWord is the load at which about one absent key in 200 passes.
const KeysPerWord = 4

// Filter holds keys. It has at least one word.
type Filter []uint64

// bitsOf uses the low end of the hash, which has no say in the word.
func bitsOf(hash uint64) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// Add adds keys to f, which is one of so many parts of a filter. They must be of that part's partition.
func (f Filter) Add(hashes []uint64, part, parts int) {
	for _, hash := range hashes {
		f[int(hashing.Partition(hash, parts*len(f)))-part*len(f)] |= bitsOf(hash)
	}
}

// Select stores in dst, which is as long as hashes, the indexes of those that may have been added, and returns them.
func (f Filter) Select(dst []uint32, hashes []uint64) []uint32 {
	n := 0
	for i, hash := range hashes {
		missing := bitsOf(hash) &^ f[hashing.Partition(hash, len(f))]
		dst[n] = uint32(i)
		if missing == 0 {
			n++
		}
	}
	return dst[:n]
}
