package parquet

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

// converter turns a Go value into a column's.
type converter func(reflect.Value) (parquet.Value, error)

// converter returns nil if t does not fit the column.
func (s *shredder) converter(to *scalar, t reflect.Type) converter {
	switch {
	case t.Kind() == reflect.Bool && to.Kind == boolKind:
		return func(v reflect.Value) (parquet.Value, error) { return parquet.BooleanValue(v.Bool()), nil }
	case isInt(t) || isUint(t) || isFloat(t):
		return numberConverter(to, t)
	case t == timeType && (to.Kind == dateKind || to.Kind == timestampKind):
		return func(v reflect.Value) (parquet.Value, error) {
			t, _ := reflect.TypeAssert[time.Time](v)
			return to.fromInstant(t)
		}
	case t == timeType || to.Kind < stringKind || to.Kind > dateKind:
	case t.Kind() == reflect.String:
		return func(v reflect.Value) (parquet.Value, error) { return s.fromText(to, v.String()) }
	case isBytes(t) && to.Kind <= uuidKind:
		return func(v reflect.Value) (parquet.Value, error) {
			start := len(s.bytes)
			s.bytes = append(s.bytes, addressable(v).Bytes()...)
			return checkedBytes(to, s.bytes[start:])
		}
	case t.Kind() == reflect.Struct && isScalar(t):
		return func(v reflect.Value) (parquet.Value, error) {
			text, err := addressable(v).Addr().Interface().(encoding.TextMarshaler).MarshalText()
			if err != nil {
				return parquet.Value{}, err
			}
			return s.fromText(to, string(text))
		}
	}
	return nil
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() || v.Kind() == reflect.Slice {
		return v
	}
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}

func (s *shredder) fromText(to *scalar, text string) (parquet.Value, error) {
	if to.Kind > binaryKind {
		return to.parse(text)
	}
	start := len(s.bytes)
	s.bytes = append(s.bytes, text...)
	return checkedBytes(to, s.bytes[start:])
}

// checkedBytes refuses a string for which other readers would refuse the whole file.
func checkedBytes(to *scalar, b []byte) (parquet.Value, error) {
	if to.Kind == stringKind && !utf8.Valid(b) {
		return parquet.Value{}, fmt.Errorf(`%.60q is not UTF-8; use strings.ToValidUTF8, or the tag option "bytes"`, b)
	}
	return to.fromBytes(b)
}

func numberConverter(to *scalar, t reflect.Type) converter {
	text := func(v reflect.Value) string {
		switch {
		case v.CanInt():
			return withPoint(strconv.FormatInt(v.Int(), 10), to.Scale)
		case v.CanUint():
			return withPoint(strconv.FormatUint(v.Uint(), 10), to.Scale)
		}
		return strconv.FormatFloat(v.Float(), 'f', to.Scale, t.Bits())
	}
	switch {
	case to.Kind == decimalKind && isInt(t) && to.Physical != parquet.FixedLenByteArray:
		limit := pow10(to.Precision).Int64()
		return func(v reflect.Value) (parquet.Value, error) {
			if n := v.Int(); -limit < n && n < limit {
				return to.fromInteger(n)
			}
			return to.fromDecimal(text(v))
		}
	case to.Kind == decimalKind:
		return func(v reflect.Value) (parquet.Value, error) { return to.fromDecimal(text(v)) }
	case to.Kind == floatKind && isFloat(t) && t.Bits() <= to.Width:
		return func(v reflect.Value) (parquet.Value, error) { return to.fromFloat(v.Float()), nil }
	case isFloat(t):
	case to.Kind == floatKind && to.Width == 64:
		return func(v reflect.Value) (parquet.Value, error) {
			f := v.Convert(reflect.TypeFor[float64]()).Float()
			if math.Abs(f) >= 1<<53 {
				return parquet.Value{}, fmt.Errorf("%v would lose digits among floats; give all the column's values one type", v)
			}
			return to.fromFloat(f), nil
		}
	case to.Kind == uintKind && isUint(t) && t.Bits() <= to.Width:
		return func(v reflect.Value) (parquet.Value, error) { return to.fromUnsigned(v.Uint()), nil }
	case to.Kind == intKind && isUint(t) && to.Width == 64:
		return func(v reflect.Value) (parquet.Value, error) {
			if v.Uint() > math.MaxInt64 {
				return parquet.Value{}, fmt.Errorf("%v does not fit among signed integers; give all the column's values one type", v)
			}
			return to.fromInteger(int64(v.Uint()))
		}
	case to.Kind == timeKind && t == durationType:
		return func(v reflect.Value) (parquet.Value, error) { return to.fromInteger(v.Int() / int64(to.Unit)) }
	case isInt(t) && (to.Kind == intKind && t.Bits() <= to.Width || to.Kind >= dateKind):
		return func(v reflect.Value) (parquet.Value, error) { return to.fromInteger(v.Int()) }
	}
	return nil
}
