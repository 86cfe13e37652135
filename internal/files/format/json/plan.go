package json

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/iskra-go/iskra/internal/files/format/cell"
)

// A plan says how to write values of one type. It is for values that have an address, as records
// and their fields do, so methods with pointer receivers count. A map's values have none.
type plan struct {
	form    form
	typ     reflect.Type
	size    uintptr
	elem    *plan    // of a pointer, slice, array or quoted value
	members []member // of a struct
}

type form uint8

const (
	byLibrary form = iota // encoding/json
	byMarshalText
	asString
	asBool
	asInt
	asUint
	asFloat
	asTime
	asBytes
	asQuoted // by the tag's string option
	asAny
	asAnyMap
	asStringMap
	asStruct
	asPointer
	asSlice
	asArray
)

// A member is a field of a struct.
type member struct {
	name   string
	prefix string // a comma, the name in quotes and a colon
	via    []uintptr
	offset uintptr
	omit   func(unsafe.Pointer) bool // nil if it is always written
	plan   *plan
}

var plans sync.Map // of reflect.Type to *plan

func planOf(t reflect.Type) *plan {
	p, ok := plans.Load(t)
	if !ok {
		p, _ = plans.LoadOrStore(t, planner{}.plan(t))
	}
	return p.(*plan)
}

// A planner holds the plans that it has begun, since a type may contain itself.
type planner map[reflect.Type]*plan

func (begun planner) plan(t reflect.Type) *plan {
	if p := begun[t]; p != nil {
		return p
	}
	p := &plan{form: formOf(t), typ: t, size: t.Size()}
	begun[t] = p
	switch p.form {
	case asPointer, asSlice, asArray:
		p.elem = begun.plan(t.Elem())
	case asStruct:
		var ok bool
		if p.members, ok = begun.members(t); !ok {
			p.form = byLibrary
		}
	}
	return p
}

func formOf(t reflect.Type) form {
	switch k := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return asTime
	case t == reflect.TypeFor[json.Number](), hasMethods(t, reflect.TypeFor[json.Marshaler]()):
		return byLibrary
	case hasMethods(t, reflect.TypeFor[encoding.TextMarshaler]()):
		return byMarshalText
	case k == reflect.String:
		return asString
	case k == reflect.Bool:
		return asBool
	case reflect.Int <= k && k <= reflect.Int64:
		return asInt
	case reflect.Uint <= k && k <= reflect.Uintptr:
		return asUint
	case k == reflect.Float32, k == reflect.Float64:
		return asFloat
	case k == reflect.Interface && t.NumMethod() == 0:
		return asAny
	case k == reflect.Map && t.ConvertibleTo(reflect.TypeFor[map[string]any]()):
		return asAnyMap
	case k == reflect.Map && t.ConvertibleTo(reflect.TypeFor[map[string]string]()):
		return asStringMap
	case k == reflect.Struct:
		return asStruct
	case k == reflect.Pointer && t.Name() == "":
		return asPointer
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && formOf(t.Elem()) == asUint:
		return asBytes
	case k == reflect.Slice:
		return asSlice
	case k == reflect.Array:
		return asArray
	}
	return byLibrary
}

func hasMethods(t, methods reflect.Type) bool { return reflect.PointerTo(t).Implements(methods) }

// members reports false if a field calls for one of encoding/json's rarer rules.
func (begun planner) members(t reflect.Type) (members []member, ok bool) {
	fields, clashes := cell.Fields(t, "json")
	if len(clashes) > 0 || slices.ContainsFunc(fields, oddlyNamed) {
		return nil, false
	}
	for _, f := range fields {
		m := member{name: f.Name, prefix: `,"` + f.Name + `":`, via: f.Via, offset: f.Offset, plan: begun.plan(f.Type)}
		if m.omit, ok = omission(f); !ok {
			return nil, false
		}
		if f.Has("string") {
			if m.plan, ok = begun.quoted(f.Type); !ok {
				return nil, false
			}
		}
		members = append(members, m)
	}
	return members, true
}

// quoted plans a field with the string option. It reports false unless that is a plain scalar or points to one.
func (begun planner) quoted(t reflect.Type) (*plan, bool) {
	switch formOf(t) {
	case asString, asBool, asInt, asUint, asFloat:
		return &plan{form: asQuoted, elem: begun.plan(t)}, true
	case asPointer:
		elem, ok := begun.quoted(t.Elem())
		return &plan{form: asPointer, typ: t, elem: elem}, ok && elem.form == asQuoted
	}
	return nil, false
}

// omission returns the test that a field's omitempty and omitzero stand for, or nil.
// It reports false if that would call an IsZero method of the user's.
func omission(f cell.Field) (omit func(unsafe.Pointer) bool, ok bool) {
	var empty func(unsafe.Pointer) bool
	if f.Has("omitempty") {
		empty = emptyTest(f.Type)
	}
	switch zeroer := reflect.TypeFor[interface{ IsZero() bool }](); {
	case !f.Has("omitzero"):
		return empty, true
	case f.Type == reflect.TypeFor[time.Time]():
		return func(p unsafe.Pointer) bool { return (*time.Time)(p).IsZero() }, true
	case f.Type.Implements(zeroer), hasMethods(f.Type, zeroer):
		return nil, false
	case empty != nil: // whatever is zero is then empty too
		return empty, true
	}
	return cell.ZeroTest(f.Type), true
}

// emptyTest returns nil for a type that is never empty.
func emptyTest(t reflect.Type) func(unsafe.Pointer) bool {
	switch t.Kind() {
	case reflect.Slice:
		return func(p unsafe.Pointer) bool { return (*sliceHeader)(p).len == 0 }
	case reflect.Map:
		return func(p unsafe.Pointer) bool { return reflect.NewAt(t, p).Elem().Len() == 0 }
	case reflect.Array:
		if t.Len() == 0 {
			return func(unsafe.Pointer) bool { return true }
		}
		return nil
	case reflect.Struct, reflect.Complex64, reflect.Complex128, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return nil
	}
	return cell.ZeroTest(t)
}

// exposes reports whether a method of the user's may be given an address inside the value itself.
func (p *plan) exposes() bool {
	switch p.form {
	case byLibrary, byMarshalText:
		return true
	case asArray:
		return p.elem.exposes()
	}
	return slices.ContainsFunc(p.members, func(m member) bool { return m.via == nil && m.plan.exposes() })
}

// without returns a plan that leaves out the columns. It reports false unless p is for a struct or a pointer to one.
func (p *plan) without(columns []column) (_ *plan, ok bool) {
	rest := *p
	switch {
	case p.form == asStruct:
		rest.members = slices.DeleteFunc(slices.Clone(p.members), func(m member) bool { return isColumn(columns, m.name) })
		return &rest, true
	case p.form == asPointer && p.elem.form == asStruct:
		rest.elem, ok = p.elem.without(columns)
	}
	return &rest, ok
}
