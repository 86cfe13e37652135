package codec

import (
	"encoding/binary"
	"reflect"
	"sync"
	"unsafe"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/closure/image"
)

// A sentinel is an error that code compares by address with a package-level one, such as io.EOF.
// It is encoded like any pointer, and also with its origin: where the sender's binary has it, and
// a digest of its value. The receiver takes its own original if the digest agrees, so a variable
// that differs between processes costs the identity and never changes the value.

// An origin starts with one of these bytes.
const (
	noOrigin = iota
	// The linker laid the value out, and the offset is its own.
	staticOrigin
	// It was made at start-up, as by fmt.Errorf or without inlining. The offset is that of a
	// variable of type error that holds it.
	heldOrigin
)

const originSize = 1 + 8 + 8

// sentinels finds those of one pointer type.
type sentinels struct {
	of      *dynamic
	tab     unsafe.Pointer // of an error of this type
	holders func() map[uintptr]uintptr
}

// sentinelsOf returns nil for a type that cannot have any.
func sentinelsOf(d *dynamic) *sentinels {
	zero, isError := reflect.Zero(d.typ).Interface().(error)
	if !isError || d.typ.Kind() != reflect.Pointer || d.typ.Elem().Size() == 0 {
		return nil
	}
	s := &sentinels{of: d, tab: (*faceHeader)(unsafe.Pointer(&zero)).tab}
	s.holders = sync.OnceValue(func() map[uintptr]uintptr {
		holders := map[uintptr]uintptr{}
		image.Holders(uintptr(s.tab), func(variable, value uintptr) {
			if holders[value] == 0 {
				holders[value] = variable
			}
		})
		return holders
	})
	return s
}

// origin returns noOrigin if the value at p is no sentinel.
func (s *sentinels) origin(p unsafe.Pointer) (kind byte, addr uintptr) {
	switch {
	case s == nil || p == nil:
	case image.IsVariable(uintptr(p), s.of.typ.Elem().Size()):
		return staticOrigin, uintptr(p)
	case s.holders()[uintptr(p)] != 0:
		if variable := s.holders()[uintptr(p)]; s.heldBy(variable) == p {
			return heldOrigin, variable
		}
	}
	return noOrigin, 0
}

// heldBy returns nil unless the variable holds an error of this type.
func (s *sentinels) heldBy(variable uintptr) unsafe.Pointer {
	if words := *(*faceHeader)(image.Pointer(variable)); words.tab == s.tab {
		return words.data
	}
	return nil
}

func (s *sentinels) digest(p unsafe.Pointer) uint64 {
	return new(digester).records(s.of.plan, unsafe.Pointer(&p), 1, nil)
}

// mask ties a sealed offset to the type and the kind of origin.
func (s *sentinels) mask(kind byte) uint64 { return hashing.Mix(s.of.tag, uint64(kind)) }

func (s *sentinels) appendOrigin(b []byte, p unsafe.Pointer) []byte {
	kind, addr := s.origin(p)
	b = append(b, kind)
	if kind == noOrigin {
		return b
	}
	b = binary.LittleEndian.AppendUint64(b, sealOffset(image.Offset(addr))^s.mask(kind))
	return binary.LittleEndian.AppendUint64(b, s.digest(p))
}

// cutOrigin returns this process's original, or nil if the copy is to be used.
func (s *sentinels) cutOrigin(b []byte) (original unsafe.Pointer, rest []byte, err error) {
	if len(b) > 0 && b[0] == noOrigin {
		return nil, b[1:], nil
	} else if len(b) < originSize {
		return nil, nil, errTruncated
	}
	offset, ok := openOffset(binary.LittleEndian.Uint64(b[1:]) ^ s.mask(b[0]))
	switch addr := image.Address(offset); {
	case ok && b[0] == staticOrigin && image.IsVariable(addr, s.of.typ.Elem().Size()):
		original = image.Pointer(addr)
	case ok && b[0] == heldOrigin && image.IsVariable(addr, unsafe.Sizeof(faceHeader{})):
		original = s.heldBy(addr)
	default:
		return nil, nil, errMalformed
	}
	if s.digest(original) != binary.LittleEndian.Uint64(b[9:]) {
		original = nil
	}
	return original, b[originSize:], nil
}
