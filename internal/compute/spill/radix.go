package spill

import "math/bits"

// entry stands for a record while it is sorted.
type entry struct {
	prefix uint64
	index  uint32
}

// radixSort sorts by prefix, stably, most significant digit first. It takes each digit from the
// highest bit at which the entries differ, so a part that they share costs nothing.
// The result is in entries, or in other if move is set. The other of the two is overwritten.
func radixSort(entries, other []entry, move bool) {
	var differ uint64
	if len(entries) > 24 {
		for _, e := range entries {
			differ |= e.prefix ^ entries[0].prefix
		}
	} else {
		insertionSort(entries)
	}
	if differ == 0 {
		if move {
			copy(other, entries)
		}
		return
	}
	if len(entries) > 1024 {
		var starts [1 << 11]uint32
		distribute(entries, other, starts[:], differ, move)
	} else {
		var starts [1 << 8]uint32
		distribute(entries, other, starts[:], differ, move)
	}
}

func distribute(entries, other []entry, starts []uint32, differ uint64, move bool) {
	mask := uint64(len(starts) - 1)
	shift := uint(max(bits.Len64(differ)-bits.Len64(mask), 0)) & 63
	for _, e := range entries {
		starts[e.prefix>>shift&mask]++
	}
	var sum uint32
	for digit, n := range starts {
		starts[digit], sum = sum, sum+n
	}
	for _, e := range entries {
		at := &starts[e.prefix>>shift&mask]
		other[*at] = e
		*at++
	}
	// Neighbouring small buckets are finished together: no entry has far to go.
	var done, from uint32
	for _, to := range starts {
		if to-from > 24 {
			finishSmall(other[done:from], entries[done:from], !move)
			radixSort(other[from:to], entries[from:to], !move)
			done = to
		}
		from = to
	}
	finishSmall(other[done:], entries[done:], !move)
}

func finishSmall(entries, other []entry, move bool) {
	insertionSort(entries)
	if move {
		copy(other, entries)
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
