package where

// Accepts reports whether v can be tested: it is null, or compares with the condition's values.
// A format asks where the record's type does not promise that, as in a map.
func (c *Condition) Accepts(v Value) bool {
	return v.form == null || c.values.len() == 0 || v.family() == c.kind.family()
}

// Matches reports whether a record with this value is kept. NaN matches only !=, as in Go.
// A null matches nothing, and nor does a value that the condition does not accept.
func (c *Condition) Matches(v Value) bool {
	switch {
	case c.values.len() == 0 || v.family() != c.kind.family():
		return false
	case v.isNaN():
		return c.op == unequal
	case c.op == in:
		_, found := c.values.search(&v)
		return found
	}
	return c.op&(less<<(c.values.compare(&v, 0)+1)) != 0
}

// MayMatch is false only if no value from least to most, both included, matches.
// A bound that is null, NaN or not accepted leaves its end open, and bounds in the wrong order prove nothing.
// Bounds of floats say nothing of NaN, so they never rule out !=.
func (c *Condition) MayMatch(least, most Value) bool {
	if c.values.len() == 0 {
		return false
	}
	hasLeast, hasMost := c.isBound(&least), c.isBound(&most)
	if hasLeast && hasMost && compare(&least, &most) > 0 {
		return true
	}
	if c.op == unequal && (least.form == float || most.form == float) {
		return true
	}
	// Of a list, only the first value that is not below the range matters.
	i := 0
	if c.op == in && hasLeast {
		i, _ = c.values.search(&least)
	}
	if i == c.values.len() {
		return false
	}
	from, to := -1, +1 // how the range's ends compare with the value
	if hasLeast {
		from = c.values.compare(&least, i)
	}
	if hasMost {
		to = c.values.compare(&most, i)
	}
	return c.op&less != 0 && from < 0 || c.op&equal != 0 && from <= 0 && to >= 0 || c.op&greater != 0 && to > 0
}

func (c *Condition) isBound(v *Value) bool { return v.family() == c.kind.family() && !v.isNaN() }
