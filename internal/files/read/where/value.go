package where

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"time"
	"unsafe"
)

// A Value is what one record has in one column. The zero Value is null.
type Value struct {
	form     form
	negative bool
	high     uint64
	low      uint64
	text     string
	rat      *big.Rat
}

// A form says which of a Value's fields are in use.
type form uint8

const (
	null        form = iota
	unordered        // of a type that has no order, such as a list
	boolean          // high is 0 or 1
	text             // text
	instant          // high is the seconds since 1970, and low the nanoseconds
	fraction         // high/low, and negative unless that is zero; an integer's low is 1
	float            // high is the bits of a float64
	bigNumber        // rat
	firstNumber = fraction
)

// Bool is b as a Value. False comes before true.
func Bool(b bool) Value {
	if b {
		return Value{form: boolean, high: 1}
	}
	return Value{form: boolean}
}

// Int is n as a Value.
func Int(n int64) Value { return ratio(n, 1) }

// Uint is n as a Value.
func Uint(n uint64) Value { return Value{form: fraction, high: n, low: 1} }

// Float is x as a Value.
func Float(x float64) Value { return Value{form: float, high: math.Float64bits(x)} }

// Decimal is units × 10^-scale. It allocates only for a scale outside 0 to 19.
func Decimal(units int64, scale int) Value {
	if 0 <= scale && scale < len(powersOfTen) {
		return ratio(units, powersOfTen[scale])
	}
	power := big.NewInt(10)
	power.Exp(power, big.NewInt(int64(max(scale, -scale))), nil)
	n := big.NewInt(units)
	if scale < 0 {
		return Rat(new(big.Rat).SetInt(n.Mul(n, power)))
	}
	return Rat(new(big.Rat).SetFrac(n, power))
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// Rat is r as a Value, which may point to it.
func Rat(r *big.Rat) Value {
	switch {
	case !r.Num().IsInt64():
	case r.IsInt():
		return Int(r.Num().Int64())
	case r.Denom().IsUint64():
		return ratio(r.Num().Int64(), r.Denom().Uint64())
	}
	return Value{form: bigNumber, rat: r}
}

func ratio(numerator int64, denominator uint64) Value {
	magnitude := uint64(numerator)
	if numerator < 0 {
		magnitude = -magnitude
	}
	return Value{form: fraction, negative: numerator < 0, high: magnitude, low: denominator}
}

// Text is s as a Value. Texts are in the order of their bytes.
func Text(s string) Value { return Value{form: text, text: s} }

// Bytes is [Text] for b, which must not change while the Value is in use.
func Bytes(b []byte) Value { return Text(unsafe.String(unsafe.SliceData(b), len(b))) }

// Time is the instant of t as a Value.
func Time(t time.Time) Value {
	return Value{form: instant, high: uint64(t.Unix()), low: uint64(t.Nanosecond())}
}

// IsNull reports whether v is no value.
func (v Value) IsNull() bool { return v.form == null }

// Text returns v's text, if it is one.
func (v Value) Text() (s string, ok bool) { return v.text, v.form == text }

func (v *Value) isNaN() bool { return v.form == float && math.IsNaN(v.float()) }

// family is the same for all values that compare with each other.
func (v *Value) family() form { return min(v.form, firstNumber) }

// clone gives a big number memory of its own.
func (v Value) clone() Value {
	if v.rat != nil {
		v.rat = new(big.Rat).Set(v.rat)
	}
	return v
}

// compare orders two values of one family, neither of them NaN.
func compare(a, b *Value) int {
	switch a.form {
	case text:
		return strings.Compare(a.text, b.text)
	case boolean, instant:
		if a.high != b.high {
			return cmp.Compare(int64(a.high), int64(b.high))
		}
		return cmp.Compare(a.low, b.low)
	}
	return compareNumbers(a, b)
}
