package where

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strconv"
	"time"
	"unsafe"
)

// A Kind is a sort of Go type that has an order. Named types count by what they are made of,
// and pointers and null wrappers by what they hold.
type Kind uint8

// The kinds. Those from IntKind on are numbers, which compare with each other.
const (
	NoKind  Kind = iota // it has no order
	AnyKind             // an empty interface, whose values each have a kind of their own
	BoolKind
	TextKind // a string, or a slice or array of bytes
	TimeKind
	IntKind // signed or not
	DurationKind
	Float32Kind
	Float64Kind
	RatKind
)

// IsNumber reports whether values of the kind are numbers.
func (k Kind) IsNumber() bool { return k >= IntKind }

func (k Kind) family() form {
	switch {
	case k == BoolKind:
		return boolean
	case k == TextKind:
		return text
	case k == TimeKind:
		return instant
	case k.IsNumber():
		return firstNumber
	}
	return unordered
}

// Noun names the kind in an error: "a number", say.
func (k Kind) Noun() string {
	return [...]string{unordered: "a value", boolean: "a bool", text: "a string", instant: "a time.Time", firstNumber: "a number"}[k.family()]
}

// A Loader gives the Value of a field. Its text or big number may point into the field.
type Loader func(field unsafe.Pointer) Value

// LoaderOf makes the Loader for fields of type t, which is nil if their kind is [NoKind].
// A nil pointer or interface is null, as is an iskra.Optional or a sql.Null that is not valid.
func LoaderOf(t reflect.Type) (Loader, Kind) {
	switch {
	case t.Kind() == reflect.Pointer && t.Name() == "": // a named one may point to itself
		return pointerLoader(t)
	case IsNullWrapper(t):
		return wrapperLoader(t)
	case t == reflect.TypeFor[time.Duration]():
		return loadInt[int64], DurationKind
	case t == reflect.TypeFor[json.Number]():
		return loadDigits, RatKind
	}
	switch t.Kind() {
	case reflect.Bool:
		return func(p unsafe.Pointer) Value { return Bool(*(*bool)(p)) }, BoolKind
	case reflect.String:
		return func(p unsafe.Pointer) Value { return Text(*(*string)(p)) }, TextKind
	case reflect.Float32:
		return func(p unsafe.Pointer) Value { return Float(float64(*(*float32)(p))) }, Float32Kind
	case reflect.Float64:
		return func(p unsafe.Pointer) Value { return Float(*(*float64)(p)) }, Float64Kind
	case reflect.Slice, reflect.Array:
		return bytesLoader(t)
	case reflect.Struct:
		return structLoader(t)
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return func(p unsafe.Pointer) Value { return Of(*(*any)(p)) }, AnyKind
		}
	}
	if load, ok := integerLoaders[t.Kind()]; ok {
		return load, IntKind
	}
	return nil, NoKind
}

var integerLoaders = map[reflect.Kind]Loader{
	reflect.Int: loadInt[int], reflect.Int8: loadInt[int8], reflect.Int16: loadInt[int16],
	reflect.Int32: loadInt[int32], reflect.Int64: loadInt[int64],
	reflect.Uint: loadUint[uint], reflect.Uint8: loadUint[uint8], reflect.Uint16: loadUint[uint16],
	reflect.Uint32: loadUint[uint32], reflect.Uint64: loadUint[uint64], reflect.Uintptr: loadUint[uintptr],
}

func loadInt[N int | int8 | int16 | int32 | int64](p unsafe.Pointer) Value {
	return Int(int64(*(*N)(p)))
}

func loadUint[N uint | uint8 | uint16 | uint32 | uint64 | uintptr](p unsafe.Pointer) Value {
	return Uint(uint64(*(*N)(p)))
}

// loadDigits gives null for a string that spells no number, as the empty one does.
func loadDigits(p unsafe.Pointer) Value {
	if n, err := strconv.ParseInt(*(*string)(p), 10, 64); err == nil {
		return Int(n)
	}
	if r, ok := new(big.Rat).SetString(*(*string)(p)); ok {
		return Rat(r)
	}
	return Value{}
}

func pointerLoader(t reflect.Type) (Loader, Kind) {
	load, kind := LoaderOf(t.Elem())
	if kind == NoKind {
		return nil, NoKind
	}
	return func(p unsafe.Pointer) Value {
		target := *(*unsafe.Pointer)(p)
		if target == nil {
			return Value{}
		}
		return load(target)
	}, kind
}

// IsNullWrapper recognises iskra.Optional and database/sql's Null types: a value, then Valid.
func IsNullWrapper(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid" &&
		(t.PkgPath() == "database/sql" || t.PkgPath() == "github.com/iskra-go/iskra")
}

func wrapperLoader(t reflect.Type) (Loader, Kind) {
	load, kind := LoaderOf(t.Field(0).Type)
	if kind == NoKind {
		return nil, NoKind
	}
	valid := t.Field(1).Offset
	return func(p unsafe.Pointer) Value {
		if !*(*bool)(unsafe.Add(p, valid)) {
			return Value{}
		}
		return load(p)
	}, kind
}

func bytesLoader(t reflect.Type) (Loader, Kind) {
	switch {
	case t.Elem().Kind() != reflect.Uint8:
		return nil, NoKind
	case t.Kind() == reflect.Slice:
		return func(p unsafe.Pointer) Value { return Bytes(*(*[]byte)(p)) }, TextKind
	}
	n := t.Len()
	return func(p unsafe.Pointer) Value { return Text(unsafe.String((*byte)(p), n)) }, TextKind
}

func structLoader(t reflect.Type) (Loader, Kind) {
	switch {
	case t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return func(p unsafe.Pointer) Value { return Time(*(*time.Time)(p)) }, TimeKind
	case t.ConvertibleTo(reflect.TypeFor[big.Rat]()):
		return func(p unsafe.Pointer) Value { return Rat((*big.Rat)(p)) }, RatKind
	case t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).Type.Kind() == reflect.Struct:
		return LoaderOf(t.Field(0).Type) // as in struct{ time.Time }, the usual way to give a date its own spelling
	}
	return nil, NoKind
}

// Of is the Value that x holds. If its type has no order, the Value is not null, and no condition [Condition.Accepts] it.
func Of(x any) Value {
	v, _ := valueOf(x)
	return v
}

func valueOf(x any) (Value, Kind) {
	switch x := x.(type) { // what the formats put in an any needs no reflection
	case nil:
		return Value{}, AnyKind
	case bool:
		return Bool(x), BoolKind
	case string:
		return Text(x), TextKind
	case []byte:
		return Bytes(x), TextKind
	case time.Time:
		return Time(x), TimeKind
	case int:
		return Int(int64(x)), IntKind
	case int32:
		return Int(int64(x)), IntKind
	case int64:
		return Int(x), IntKind
	case uint32:
		return Uint(uint64(x)), IntKind
	case uint64:
		return Uint(x), IntKind
	case time.Duration:
		return Int(int64(x)), DurationKind
	case float32:
		return Float(float64(x)), Float32Kind
	case float64:
		return Float(x), Float64Kind
	}
	load, kind := LoaderOf(reflect.TypeOf(x))
	if kind == NoKind || kind == AnyKind {
		return Value{form: unordered}, NoKind
	}
	held := reflect.New(reflect.TypeOf(x))
	held.Elem().Set(reflect.ValueOf(x))
	return load(held.UnsafePointer()), kind
}
