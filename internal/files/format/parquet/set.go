package parquet

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

// setter stores a value that is not null. Its error makes the row a bad record.
type setter func(dst reflect.Value, v parquet.Value) error

// naturalType is what a column becomes in an interface.
func naturalType(n *node) reflect.Type {
	wide := n.Physical == parquet.Int64 || n.Physical == parquet.Double
	either := func(narrow, broad any) reflect.Type {
		if wide {
			return reflect.TypeOf(broad)
		}
		return reflect.TypeOf(narrow)
	}
	switch n.Kind {
	case boolKind:
		return reflect.TypeFor[bool]()
	case intKind:
		return either(int32(0), int64(0))
	case uintKind:
		return either(uint32(0), uint64(0))
	case floatKind:
		return either(float32(0), float64(0))
	case binaryKind:
		return reflect.TypeFor[[]byte]()
	case dateKind, timestampKind:
		return timeType
	case timeKind:
		return durationType
	case listKind:
		return reflect.TypeFor[[]any]()
	case structKind:
		return reflect.TypeFor[map[string]any]()
	case mapKind:
		if key := naturalType(n.Children[0]); key.Kind() == reflect.String || isBytes(key) {
			return reflect.TypeFor[map[string]any]()
		}
		return reflect.TypeFor[map[any]any]()
	}
	return reflect.TypeFor[string]()
}

// setterFor returns nil if the column's values do not fit t.
func (a *assembler) setterFor(s *scalar, t reflect.Type, tag tag) setter {
	stored := s.Kind == stringKind || s.Kind == binaryKind || s.Kind == uuidKind
	switch {
	case s.Kind == unknownKind:
		return func(reflect.Value, parquet.Value) error {
			return errors.New("the file says that it holds only nulls, yet this is not one")
		}
	case t.Kind() == reflect.Bool && s.Kind == boolKind:
		return func(dst reflect.Value, v parquet.Value) error { dst.SetBool(v.Boolean()); return nil }
	case t == timeType && (s.Kind == dateKind || s.Kind == timestampKind):
		return func(dst reflect.Value, v parquet.Value) error {
			*dst.Addr().Interface().(*time.Time) = s.instant(v)
			return nil
		}
	case t == timeType:
		return nil
	case t.Kind() == reflect.String && (s.Kind == stringKind || s.Kind == binaryKind):
		return func(dst reflect.Value, v parquet.Value) error { dst.SetString(a.intern(v.ByteArray())); return nil }
	case t.Kind() == reflect.String && (s.Kind == decimalKind || s.Kind == uuidKind || s.Kind == dateKind):
		return func(dst reflect.Value, v parquet.Value) error { dst.SetString(s.text(v)); return nil }
	case isBytes(t) && stored && t.Kind() == reflect.Slice:
		return func(dst reflect.Value, v parquet.Value) error {
			a.copied += len(v.ByteArray())
			dst.SetBytes(append([]byte{}, v.ByteArray()...))
			return nil
		}
	case isBytes(t) && stored && (s.Kind != stringKind || tag.as.Kind == stringKind) && (s.Width == 0 || s.Width == t.Len()):
		return func(dst reflect.Value, v parquet.Value) error {
			if len(v.ByteArray()) != dst.Len() {
				return fmt.Errorf("%d bytes do not fit %v; use []byte", len(v.ByteArray()), t)
			}
			copy(dst.Bytes(), v.ByteArray())
			return nil
		}
	}
	if set := numberSetter(s, t, tag); set != nil {
		return set
	}
	if reflect.PointerTo(t).Implements(textUnmarshaler) && (s.Kind == stringKind || s.Kind == decimalKind || s.Kind == uuidKind) && (t.Kind() != reflect.Struct || isScalar(t)) {
		return func(dst reflect.Value, v parquet.Value) error {
			return dst.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(s.text(v)))
		}
	}
	return nil
}

func numberSetter(s *scalar, t reflect.Type, tag tag) setter {
	switch {
	case isFloat(t):
		return floatSetter(s, t)
	case !isInt(t) && !isUint(t):
		return nil
	case s.Kind == intKind:
		return func(dst reflect.Value, v parquet.Value) error { return setInt(dst, s.integer(v)) }
	case s.Kind == uintKind:
		return func(dst reflect.Value, v parquet.Value) error { return setUint(dst, s.unsigned(v)) }
	case s.Kind == timeKind && t == durationType:
		return func(dst reflect.Value, v parquet.Value) error { return setInt(dst, s.integer(v)*int64(s.Unit)) }
	case s.Kind == decimalKind && (s.Scale == 0 || tag.as.Kind == decimalKind):
		return func(dst reflect.Value, v parquet.Value) error {
			if s.Scale == tag.as.Scale && (s.Physical == parquet.Int32 || s.Physical == parquet.Int64) {
				return setInt(dst, s.integer(v))
			}
			n, err := unscaled(s.decimal(v), tag.as.Scale)
			switch {
			case err != nil:
				return err
			case n.IsInt64():
				return setInt(dst, n.Int64())
			case n.IsUint64():
				return setUint(dst, n.Uint64())
			}
			return fmt.Errorf("%s does not fit %v; use a string or a big.Rat", s.decimal(v), t)
		}
	case s.Kind != tag.as.Kind: // only a tag can say what unit the number is in
		return nil
	case s.Kind == timeKind:
		return func(dst reflect.Value, v parquet.Value) error {
			return setInt(dst, s.integer(v)*int64(s.Unit)/int64(tag.as.Unit))
		}
	case s.Kind == dateKind || s.Kind == timestampKind:
		return func(dst reflect.Value, v parquet.Value) error {
			n, err := tag.as.sinceEpoch(s.instant(v))
			if err != nil {
				return err
			}
			return setInt(dst, n)
		}
	}
	return nil
}

func floatSetter(s *scalar, t reflect.Type) setter {
	switch {
	case s.Kind == floatKind && s.Width <= t.Bits():
		return func(dst reflect.Value, v parquet.Value) error { dst.SetFloat(s.float(v)); return nil }
	case s.Kind == decimalKind:
		return func(dst reflect.Value, v parquet.Value) error {
			f, err := strconv.ParseFloat(s.decimal(v), t.Bits())
			dst.SetFloat(f)
			return err
		}
	case s.Kind == intKind:
		return func(dst reflect.Value, v parquet.Value) error {
			n := s.integer(v)
			dst.SetFloat(float64(n))
			if dst.Float() >= 1<<63 || int64(dst.Float()) != n {
				return fmt.Errorf("%d does not fit %v exactly; use int64", n, t)
			}
			return nil
		}
	}
	return nil
}

func setInt(dst reflect.Value, n int64) error {
	switch {
	case dst.CanInt() && !dst.OverflowInt(n):
		dst.SetInt(n)
	case dst.CanUint() && n >= 0 && !dst.OverflowUint(uint64(n)):
		dst.SetUint(uint64(n))
	default:
		return fmt.Errorf("%d does not fit %v; use int64", n, dst.Type())
	}
	return nil
}

func setUint(dst reflect.Value, n uint64) error {
	switch {
	case n <= math.MaxInt64:
		return setInt(dst, int64(n))
	case dst.CanUint() && !dst.OverflowUint(n):
		dst.SetUint(n)
		return nil
	}
	return fmt.Errorf("%d does not fit %v; use uint64", n, dst.Type())
}

// stringBlock is the size of the buffers that short strings share.
const stringBlock = 32 << 10

// intern copies b out of a page, which the library reuses, without an allocation for each string.
func (a *assembler) intern(b []byte) string {
	a.copied += len(b)
	if len(b) > stringBlock/8 {
		return string(b)
	}
	if a.strings.Cap()-a.strings.Len() < len(b) {
		size := min(max(2*a.strings.Cap(), 8*len(b)), stringBlock)
		a.strings = strings.Builder{}
		a.strings.Grow(size)
	}
	start := a.strings.Len()
	a.strings.Write(b)
	return a.strings.String()[start:]
}
