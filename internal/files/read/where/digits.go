package where

import (
	"fmt"
	"math/big"
)

// AsNumbers gives the condition for a decimal that is held as a string: values that are text
// become the numbers that they spell. One that spells none is a mistake, for [Condition.Err].
func (c *Condition) AsNumbers() Condition {
	numeric := *c
	if c.kind != TextKind {
		return numeric
	}
	numeric.kind = RatKind
	values := make([]Value, c.values.len())
	for i := range values {
		r, ok := new(big.Rat).SetString(c.values.text(i))
		if !ok {
			numeric.mistake = fmt.Sprintf(`the column is a decimal, and %q is not a number; pass one such as "12.50"`, c.values.text(i))
			values = nil
			break
		}
		values[i] = Rat(r)
	}
	numeric.values = pack(values)
	return numeric
}
