package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

const (
	// maxPrecision is the most digits of a decimal that is written: all that Spark and DuckDB take.
	maxPrecision = 38
	// maxScale bounds the zeros that a file's decimal can make a reader print.
	maxScale = 1000

	julianEpoch = 2_440_588 // 1970-01-01
)

// integer gives the value of an INT32 or INT64 column that is signed.
func (s *scalar) integer(v parquet.Value) int64 {
	if s.Physical == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func (s *scalar) unsigned(v parquet.Value) uint64 {
	if s.Physical == parquet.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

// fromInteger is the inverse of integer.
func (s *scalar) fromInteger(n int64) (parquet.Value, error) {
	if s.Physical == parquet.Int64 {
		return parquet.Int64Value(n), nil
	}
	if n != int64(int32(n)) {
		return parquet.Value{}, fmt.Errorf("%d does not fit 32 bits", n)
	}
	return parquet.Int32Value(int32(n)), nil
}

func (s *scalar) float(v parquet.Value) float64 {
	switch s.Width {
	case 64:
		return v.Double()
	case 32:
		return float64(v.Float())
	}
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// instant gives a date or a timestamp, in UTC.
func (s *scalar) instant(v parquet.Value) time.Time {
	if s.Physical == parquet.Int96 {
		// Spark computes in microseconds and lets them overflow. Doing the same undoes that.
		x := v.Int96()
		nanos := int64(x[1])<<32 | int64(x[0])
		micros := (int64(int32(x[2]))-julianEpoch)*day.Microseconds() + nanos/1000
		return time.UnixMicro(micros).Add(time.Duration(nanos % 1000)).UTC()
	}
	n := s.integer(v)
	if s.Unit == day {
		return time.Unix(n*86400, 0).UTC()
	}
	perSecond := int64(time.Second / s.Unit)
	return time.Unix(n/perSecond, n%perSecond*int64(s.Unit)).UTC()
}

// sinceEpoch counts whole units, rounding down. A date, and a time with no zone, are read off t's own clock.
func (s *scalar) sinceEpoch(t time.Time) (int64, error) {
	seconds := t.Unix()
	if s.Unit == day || s.Local {
		_, offset := t.Zone()
		seconds += int64(offset)
	}
	if s.Unit == day {
		return (seconds - (seconds%86400+86400)%86400) / 86400, nil
	}
	perSecond := int64(time.Second / s.Unit)
	if seconds >= math.MaxInt64/perSecond || seconds <= math.MinInt64/perSecond {
		return 0, fmt.Errorf("%v is too far from 1970 for a timestamp in units of %v", t, s.Unit)
	}
	return seconds*perSecond + int64(t.Nanosecond())/int64(s.Unit), nil
}

func (s *scalar) fromInstant(t time.Time) (parquet.Value, error) {
	n, err := s.sinceEpoch(t)
	if err != nil {
		return parquet.Value{}, err
	}
	return s.fromInteger(n)
}

// decimal gives a decimal's digits, with as many after the point as its scale.
func (s *scalar) decimal(v parquet.Value) string {
	var digits string
	if s.Physical == parquet.Int32 || s.Physical == parquet.Int64 {
		digits = strconv.FormatInt(s.integer(v), 10)
	} else {
		b := v.ByteArray()
		n := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 { // two's complement
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		digits = n.String()
	}
	return withPoint(digits, s.Scale)
}

func withPoint(digits string, scale int) string {
	if scale == 0 {
		return digits
	}
	sign := ""
	if digits[0] == '-' {
		sign = "-"
		digits = digits[1:]
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// unscaled gives a number times 10 to the scale, which must be whole.
func unscaled(text string, scale int) (*big.Int, error) {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, fmt.Errorf("%q is not a decimal number", text)
	}
	r.Mul(r, new(big.Rat).SetInt(pow10(scale)))
	if !r.IsInt() {
		return nil, fmt.Errorf("%s has more than %d digits after the point", text, scale)
	}
	return r.Num(), nil
}

func (s *scalar) fromDecimal(text string) (parquet.Value, error) {
	// The usual spelling of a number that surely fits needs no big arithmetic.
	if whole, fraction, _ := strings.Cut(text, "."); s.Precision <= 18 && whole != "" && len(fraction) == s.Scale && len(whole) <= s.Precision-s.Scale {
		if n, err := strconv.ParseInt(whole+fraction, 10, 64); err == nil {
			return s.fromInteger(n)
		}
	}
	n, err := unscaled(text, s.Scale)
	if err != nil {
		return parquet.Value{}, err
	}
	if n.CmpAbs(pow10(s.Precision)) >= 0 {
		return parquet.Value{}, fmt.Errorf("%s has more than %d digits before the point", text, s.Precision-s.Scale)
	}
	if s.Physical != parquet.FixedLenByteArray {
		return s.fromInteger(n.Int64())
	}
	if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*s.Width)))
	}
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, s.Width))), nil
}

// pathLayout is how Spark spells a timestamp in a directory's name.
const pathLayout = "2006-01-02 15:04:05.999999999"

// text spells a value that is not null, as in a column=value directory.
func (s *scalar) text(v parquet.Value) string {
	switch s.Kind {
	case boolKind:
		return strconv.FormatBool(v.Boolean())
	case intKind, timeKind:
		return strconv.FormatInt(s.integer(v), 10)
	case uintKind:
		return strconv.FormatUint(s.unsigned(v), 10)
	case floatKind:
		return strconv.FormatFloat(s.float(v), 'g', -1, max(s.Width, 32))
	case decimalKind:
		return s.decimal(v)
	case dateKind:
		return s.instant(v).Format(time.DateOnly)
	case timestampKind:
		return s.instant(v).Format(pathLayout)
	case uuidKind:
		b := v.ByteArray()
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return string(v.ByteArray())
}

// parse is the inverse of text.
func (s *scalar) parse(text string) (parquet.Value, error) {
	switch s.Kind {
	case boolKind:
		b, err := strconv.ParseBool(text)
		return parquet.BooleanValue(b), err
	case intKind, timeKind:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return parquet.Value{}, err
		}
		return s.fromInteger(n)
	case uintKind:
		n, err := strconv.ParseUint(text, 10, s.Width)
		return s.fromUnsigned(n), err
	case floatKind:
		f, err := strconv.ParseFloat(text, s.Width)
		return s.fromFloat(f), err
	case decimalKind:
		return s.fromDecimal(text)
	case dateKind, timestampKind:
		for _, layout := range []string{time.DateOnly, pathLayout, time.RFC3339Nano} {
			if t, err := time.Parse(layout, text); err == nil {
				return s.fromInstant(t)
			}
		}
		return parquet.Value{}, fmt.Errorf("%q is not a date such as 2026-01-31 or a time such as 2026-01-31 08:30:00", text)
	case uuidKind:
		b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		if err != nil || len(b) != 16 {
			return parquet.Value{}, fmt.Errorf("%q is not a UUID", text)
		}
		return parquet.FixedLenByteArrayValue(b), nil
	}
	return s.fromBytes([]byte(text))
}

func (s *scalar) fromUnsigned(n uint64) parquet.Value {
	if s.Physical == parquet.Int32 {
		return parquet.Int32Value(int32(n))
	}
	return parquet.Int64Value(int64(n))
}

func (s *scalar) fromFloat(f float64) parquet.Value {
	if s.Physical == parquet.Float {
		return parquet.FloatValue(float32(f))
	}
	return parquet.DoubleValue(f)
}

func (s *scalar) fromBytes(b []byte) (parquet.Value, error) {
	if s.Physical == parquet.ByteArray {
		return parquet.ByteArrayValue(b), nil
	}
	if len(b) != s.Width {
		return parquet.Value{}, fmt.Errorf("the value has %d bytes and the column %d", len(b), s.Width)
	}
	return parquet.FixedLenByteArrayValue(b), nil
}
