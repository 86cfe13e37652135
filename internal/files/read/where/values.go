package where

import (
	"math"
	"slices"
	"sort"
	"strings"
)

// sortedValues are the values that a condition compares with. A list may have millions and every task
// gets a copy, so the usual ones, of integers or of texts, are packed without a pointer for each.
// Invariant: only one of the three ways is in use.
type sortedValues struct {
	integers []int64

	texts string // end to end
	ends  []int  // of each of them

	others []Value
}

// pack sorts values of one family. The result shares no memory with what they were made of.
func pack(values []Value) (s sortedValues) {
	s.integers = integersOf(values)
	if s.integers != nil {
		slices.Sort(s.integers)
		return s
	}
	slices.SortFunc(values, func(a, b Value) int { return compare(&a, &b) })
	var texts strings.Builder
	for _, v := range values {
		if v.form == text {
			texts.WriteString(v.text)
			s.ends = append(s.ends, texts.Len())
		} else {
			s.others = append(s.others, v.clone())
		}
	}
	s.texts = texts.String()
	return s
}

// integersOf is nil unless all the values fit an int64.
func integersOf(values []Value) []int64 {
	var integers []int64
	for i := range values {
		n, ok := values[i].int64()
		if !ok {
			return nil
		}
		integers = append(integers, n)
	}
	return integers
}

func (v *Value) int64() (n int64, ok bool) {
	n = int64(v.high)
	if v.negative {
		n = -n
	}
	return n, v.form == fraction && v.low == 1 && v.high <= math.MaxInt64
}

func (s *sortedValues) len() int { return len(s.integers) + len(s.ends) + len(s.others) }

func (s *sortedValues) text(i int) string {
	if i == 0 {
		return s.texts[:s.ends[0]]
	}
	return s.texts[s.ends[i-1]:s.ends[i]]
}

func (s *sortedValues) at(i int) Value {
	switch {
	case len(s.integers) > 0:
		return Int(s.integers[i])
	case len(s.ends) > 0:
		return Text(s.text(i))
	}
	return s.others[i]
}

// compare orders v, which is of their family and not NaN, against one of the values.
func (s *sortedValues) compare(v *Value, i int) int {
	switch {
	case len(s.others) > 0:
		return compare(v, &s.others[i])
	case len(s.ends) > 0:
		return strings.Compare(v.text, s.text(i))
	}
	integer := Int(s.integers[i])
	return compareNumbers(v, &integer)
}

// search gives the index of the first value that is not less than v, and reports whether the two are equal.
func (s *sortedValues) search(v *Value) (i int, found bool) {
	if n, ok := v.int64(); ok && len(s.integers) > 0 {
		return slices.BinarySearch(s.integers, n)
	}
	return sort.Find(s.len(), func(i int) int { return s.compare(v, i) })
}
