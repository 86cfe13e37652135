package table

// A shortlist holds the places in a batch of the keys that a quick pass has not found, and that must be probed for one by one.
// Where most keys are new or absent that pass is wasted, so after a batch in which it found few it rests for some.
type shortlist struct {
	places    []uint32
	ascending []uint32 // 0, 1, 2 and so on
	rest      int      // batches
}

// resting reports whether the next batch is to go without the quick pass.
func (s *shortlist) resting() bool {
	if s.rest == 0 {
		return false
	}
	s.rest--
	return true
}

// all lists every place in a batch of n keys.
func (s *shortlist) all(n int) []uint32 {
	for len(s.ascending) < n {
		s.ascending = append(s.ascending, uint32(len(s.ascending)))
	}
	return s.ascending[:n]
}

// room is for the quick pass over n keys to fill.
func (s *shortlist) room(n int) []uint32 {
	s.places = Resize(s.places, n)
	return s.places
}

// cut gives the n places that the quick pass has listed.
func (s *shortlist) cut(n int) []uint32 {
	if n > len(s.places)*3/4 {
		s.rest = 15
	}
	return s.places[:n]
}
