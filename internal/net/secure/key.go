// Package secure makes connections that only the holders of one key can make.
//
// A [Key] is a cluster's secret or an application's key. Both ends derive the
// same certificate from it, and each accepts the other only if it proves that it
// holds that certificate's private key. So there is no authority, no expiry and
// no host name to get wrong, and there is no insecure mode.
//
// A [Port] accepts such connections for several protocols and several keys, and
// [Dial] makes them. What is said on a connection is the caller's business.
package secure

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

const keySize = 32

// Key is 256 secret bits. It prints as its ID however it is formatted or
// logged; only [Key.Reveal] gives it away. The zero Key opens nothing.
type Key struct {
	secret *secret
}

type secret struct {
	// Behind a function, the bits are out of fmt's reach even when a Key is in an unexported field.
	bits func() []byte
	id   KeyID
	// Making a certificate takes time that a process with no port should not pay.
	identity func() (*identity, error)
}

// KeyID names a key in public. It reveals nothing about it.
type KeyID string

func keyOf(bits [keySize]byte) Key {
	s := &secret{bits: func() []byte { return bits[:] }}
	s.id = KeyID(hex.EncodeToString(s.derive("id", 12)))
	s.identity = sync.OnceValues(func() (*identity, error) { return newIdentity(s.derive("tls", keySize)) })
	return Key{s}
}

func (s *secret) derive(purpose string, n int) []byte {
	b, err := hkdf.Expand(sha256.New, s.bits(), "iskra/1 "+purpose, n)
	if err != nil {
		panic("secure: " + err.Error()) // only for lengths that no caller asks for
	}
	return b
}

// NewKey returns a random key.
func NewKey() Key {
	var bits [keySize]byte
	rand.Read(bits[:])
	return keyOf(bits)
}

// ParseKey reads what [Key.Reveal] wrote.
func ParseKey(s string) (Key, error) {
	b, err := hex.DecodeString(strings.TrimSpace(s))
	if err != nil || len(b) != keySize {
		return Key{}, fmt.Errorf("a key is %d hexadecimal digits", 2*keySize)
	}
	return keyOf([keySize]byte(b)), nil
}

// Reveal returns the key itself, for a private file, a pipe or a secured connection.
func (k Key) Reveal() string {
	if k.IsZero() {
		return ""
	}
	return hex.EncodeToString(k.secret.bits())
}

// IsZero reports whether k is the zero Key.
func (k Key) IsZero() bool { return k.secret == nil }

// ID returns the key's public name.
func (k Key) ID() KeyID {
	if k.IsZero() {
		return ""
	}
	return k.secret.id
}

// String implements [fmt.Stringer] without revealing the key.
func (k Key) String() string { return "key:" + string(k.ID()) }

// LogValue implements [slog.LogValuer] without revealing the key.
func (k Key) LogValue() slog.Value { return slog.StringValue(k.String()) }

func (k Key) identity() (*identity, error) {
	if k.IsZero() {
		return nil, errors.New("no key was given, and there is no insecure mode")
	}
	return k.secret.identity()
}
