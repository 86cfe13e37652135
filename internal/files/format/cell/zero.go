package cell

import (
	"reflect"
	"time"
	"unsafe"
)

// ZeroTest returns [reflect.Value.IsZero] for the t at an address. It needs no reflection for the common types.
func ZeroTest(t reflect.Type) func(unsafe.Pointer) bool {
	switch kind, size := t.Kind(), t.Size(); {
	case kind == reflect.String:
		return func(p unsafe.Pointer) bool { return *(*string)(p) == "" }
	case reflect.Bool <= kind && kind <= reflect.Uintptr:
		return func(p unsafe.Pointer) bool { return LoadUint(p, size) == 0 }
	case kind == reflect.Float32, kind == reflect.Float64:
		return func(p unsafe.Pointer) bool { return LoadFloat(p, size) == 0 }
	case kind == reflect.Pointer, kind == reflect.Map, kind == reflect.Slice, kind == reflect.Interface:
		// The first word of each is nil only if the whole is.
		return func(p unsafe.Pointer) bool { return *(*unsafe.Pointer)(p) == nil }
	case t == reflect.TypeFor[time.Time]():
		return func(p unsafe.Pointer) bool { return *(*time.Time)(p) == time.Time{} } //nolint:staticcheck // Equal would ignore the location, which reflect does not
	}
	return func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().IsZero() }
}
