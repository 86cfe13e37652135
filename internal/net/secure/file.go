package secure

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A secret may be any text, so that one from a vault or from openssl serves too.
// A short one could be guessed offline from a recorded handshake.
const (
	minSecretBytes = 16
	maxSecretBytes = 4096
)

// ReadSecret reads a cluster's secret file.
func ReadSecret(path string) (Key, error) {
	const fix = "copy the master's secret file there, or name it with --secret-file or ISKRA_SECRET_FILE"
	if path == "" {
		return Key{}, errors.New("this user has no config directory to hold the secret file; name one with --secret-file or ISKRA_SECRET_FILE")
	}
	f, err := os.Open(path)
	if err != nil {
		return Key{}, fmt.Errorf("cannot read the cluster's secret: %w; %s", err, fix)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
	if err != nil {
		return Key{}, fmt.Errorf("cannot read the cluster's secret: %w; %s", err, fix)
	}
	if text = bytes.TrimSpace(text); len(text) < minSecretBytes || len(text) > maxSecretBytes {
		return Key{}, fmt.Errorf("%s is not a secret file, which holds %d to %d random characters; %s", path, minSecretBytes, maxSecretBytes, fix)
	}
	return keyOf(sha256.Sum256(text)), nil
}

// ReadOrCreateSecret reads a secret file, and first makes it, readable only by
// its owner, if there is none.
func ReadOrCreateSecret(path string) (key Key, created bool, err error) {
	if key, err = ReadSecret(path); !errors.Is(err, fs.ErrNotExist) {
		return key, false, err
	}
	err = createSecret(path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return Key{}, false, fmt.Errorf("cannot create the secret file: %w; name a writable place with --secret-file", err)
	}
	created = err == nil
	key, err = ReadSecret(path)
	return key, created, err
}

// createSecret links a finished file into place, so that a worker which is
// waiting for it never reads half, and two masters agree on one.
func createSecret(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(NewKey().Reveal() + "\n")
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err = os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return os.Rename(f.Name(), path) // some file systems have no hard links
	}
	return err
}
