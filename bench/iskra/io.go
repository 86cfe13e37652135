package main

import (
	"bytes"
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/textio"
)

func (b bench) table(name string, opts ...fileio.ReadOption) iskra.RDD[string] {
	return textio.Read(b.app, filepath.Join(b.in, name), opts...)
}

// partitions is one for about so many bytes of a table, in whole waves of tasks.
func (b bench) partitions(table string, bytes int64) iskra.ShuffleOption {
	var size int64
	entries, _ := os.ReadDir(filepath.Join(b.in, table)) // reading the table reports any error
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			size += info.Size()
		}
	}
	slots := b.app.Parallelism()
	return iskra.Partitions((int(size/bytes)/slots + 1) * slots)
}

// field cuts the first field, a non-negative integer, off a line.
func field(line string) (n int64, rest string) {
	for i := range len(line) {
		if line[i] == ',' {
			return n, line[i+1:]
		}
		n = n*10 + int64(line[i]-'0')
	}
	return n, ""
}

// skip drops the first field of a line.
func skip(line string) string { return line[strings.IndexByte(line, ',')+1:] }

func twoFields(line string) (a, b int64) {
	a, line = field(line)
	b, _ = field(line)
	return a, b
}

// write writes a line for each record, which format appends without its end.
func write[T any](ctx context.Context, b bench, r iskra.RDD[T], format func([]byte, T) []byte) error {
	return fileio.Write(ctx, r, b.out, "", func(w io.Writer, records iter.Seq[T]) error {
		buf := make([]byte, 0, 64<<10)
		for record := range records {
			if buf = append(format(buf, record), '\n'); len(buf) > 63<<10 {
				if _, err := w.Write(buf); err != nil {
					return err
				}
				buf = buf[:0]
			}
		}
		_, err := w.Write(buf)
		return err
	})
}

// then appends a further integer field.
func then(line []byte, n int64) []byte { return strconv.AppendInt(append(line, ','), n, 10) }

// save writes lines from the driver.
func (b bench) save(lines ...string) error {
	if err := os.MkdirAll(b.out, 0o755); err != nil {
		return err
	}
	var text bytes.Buffer
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	return os.WriteFile(filepath.Join(b.out, "part-00000"), text.Bytes(), 0o644)
}

// size reads N for a scheduler workload.
func (b bench) size() (int, error) {
	text, err := os.ReadFile(filepath.Join(b.in, "size"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}
