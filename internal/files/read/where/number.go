package where

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// compareNumbers is exact. Only numbers of different forms that are all but equal, and big ones, cost an allocation.
func compareNumbers(a, b *Value) int {
	switch {
	case a.form == fraction && b.form == fraction:
		return compareFractions(a, b)
	case a.form == float:
		return compareFloat(a.float(), b)
	case b.form == float:
		return -compareFloat(b.float(), a)
	}
	return a.exact().Cmp(b.exact())
}

func compareFractions(a, b *Value) int {
	sign := 1
	if a.negative {
		sign = -1
	}
	if a.negative != b.negative {
		return sign
	}
	aHigh, aLow := bits.Mul64(a.high, b.low)
	bHigh, bLow := bits.Mul64(b.high, a.low)
	if aHigh != bHigh {
		return sign * cmp.Compare(aHigh, bHigh)
	}
	return sign * cmp.Compare(aLow, bLow)
}

func compareFloat(x float64, b *Value) int {
	switch {
	case b.form == float:
		return cmp.Compare(x, b.float())
	case math.IsInf(x, 0):
		return cmp.Compare(x, 0)
	case b.form == fraction:
		// near is off by at most three roundings, and by none for a small integer.
		const slack = 0x1p-50
		near := float64(b.high) / float64(b.low)
		if b.negative {
			near = -near
		}
		if b.low == 1 && b.high <= 1<<53 || math.Abs(x-near) > math.Abs(near)*slack {
			return cmp.Compare(x, near)
		}
	}
	return new(big.Rat).SetFloat64(x).Cmp(b.exact())
}

func (v *Value) float() float64 { return math.Float64frombits(v.high) }

// exact is a fraction or a big number as a Rat, which must not be changed.
func (v *Value) exact() *big.Rat {
	if v.form == bigNumber {
		return v.rat
	}
	numerator := new(big.Int).SetUint64(v.high)
	if v.negative {
		numerator.Neg(numerator)
	}
	return new(big.Rat).SetFrac(numerator, new(big.Int).SetUint64(v.low))
}

// toFloat32 rounds a number.
func (v Value) toFloat32() Value {
	if v.form == float {
		return Float(float64(float32(v.float())))
	}
	x, _ := v.exact().Float32()
	return Float(float64(x))
}
