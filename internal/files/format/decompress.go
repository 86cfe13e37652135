package format

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// HeadSize is how many of a file's first bytes say what kind it is.
const HeadSize = 64

type compression struct {
	name     string
	suffixes []string
	magic    string
	// confirm, if set, tells the format from text that happens to start with magic.
	confirm func(head []byte) bool
	open    func(*bufio.Reader) (io.ReadCloser, error)
}

var compressions = [...]compression{
	{name: "gzip", suffixes: []string{".gz", ".gzip"}, magic: "\x1f\x8b", open: openGzip},
	{name: "bzip2", suffixes: []string{".bz2"}, magic: "BZh", confirm: isBzip2, open: openBzip2},
	{name: "zstd", suffixes: []string{".zst", ".zstd"}, magic: "\x28\xb5\x2f\xfd", open: openZstd},
}

func openGzip(r *bufio.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }

func openBzip2(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }

func openZstd(r *bufio.Reader) (io.ReadCloser, error) {
	// The task has one slot, so the decoder starts no goroutines.
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// isBzip2 looks for the block size, then the mark of a block or of the stream's end.
func isBzip2(head []byte) bool {
	if len(head) < 5 || head[3] < '1' || head[3] > '9' {
		return false
	}
	mark := string(head[4:min(len(head), 10)])
	return strings.HasPrefix("1AY&SY", mark) || strings.HasPrefix("\x17rE8P\x90", mark)
}

// isSkippableFrame recognises how a zstd file from a parallel compressor starts.
func isSkippableFrame(head []byte) bool {
	return len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
}

// compressionOf goes by a file's first bytes. Its name counts only to tell a damaged header
// from a file that a browser decompressed and did not rename.
func compressionOf(name string, head []byte) (*compression, error) {
	for i := range compressions {
		c := &compressions[i]
		if bytes.HasPrefix(head, []byte(c.magic)) && (c.confirm == nil || c.confirm(head)) || c.name == "zstd" && isSkippableFrame(head) {
			return c, nil
		}
	}
	c := namedCompression(name)
	if c == nil {
		return nil, nil
	}
	cutShort := strings.HasPrefix(c.magic, string(head[:min(len(head), len(c.magic))]))
	binary := !isUTF16(head) && slices.ContainsFunc(head, func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' })
	if cutShort || binary {
		return nil, fmt.Errorf("%s is named as a %s file but does not start like one: it is truncated or damaged; replace or rename it", name, c.name)
	}
	return nil, nil
}

func namedCompression(name string) *compression {
	suffix := strings.ToLower(path.Ext(name))
	for i := range compressions {
		if slices.Contains(compressions[i].suffixes, suffix) {
			return &compressions[i]
		}
	}
	return nil
}

// NamedCompressed guesses from a file's name alone whether it is compressed.
func NamedCompressed(name string) bool { return namedCompression(name) != nil }

// Compressed reports whether [Task.Open] would decompress, or refuse, a file that starts with head.
func Compressed(name string, head []byte) bool {
	c, err := compressionOf(name, head)
	return c != nil || err != nil
}

// explain blames the file for a decoder's error, unless the file could not be read.
func (c *compression) explain(name string, source *sticky, err error) error {
	if source.err != nil && !errors.Is(source.err, io.EOF) {
		return source.err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("%s: the %s data is truncated or damaged (%w); replace the file", name, c.name, err)
}
