package fileio_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/jsonio"
	"github.com/iskra-go/iskra/parquetio"
	"github.com/iskra-go/iskra/textio"
)

// late is the local file system as late://host, on which a read fails when it reaches a file's last byte.
type late struct {
	vfs.Local
	// withheld says that the failure comes in place of the last bytes, and not beside them.
	withheld bool
}

const lateHost = "late://host"

func (l late) Stat(ctx context.Context, path string) (vfs.Info, error) {
	info, err := l.Local.Stat(ctx, strings.TrimPrefix(path, lateHost))
	info.Path = path
	return info, err
}

func (l late) Open(ctx context.Context, f vfs.Info, offset, length int64) (io.ReadCloser, error) {
	f.Path = strings.TrimPrefix(f.Path, lateHost)
	r, err := l.Local.Open(ctx, f, offset, length)
	return &lateReader{r, f.Size - offset, l.withheld}, err
}

type lateReader struct {
	io.ReadCloser
	left     int64
	withheld bool
}

func (r *lateReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.left -= int64(n)
	if n == 0 || r.left > 0 {
		return n, err
	}
	if r.withheld {
		n = 0
	}
	return n, errors.New("the checksum is wrong") // only once: the next read gives io.EOF
}

func TestErrorWithTheLastBytesFailsEveryFormat(t *testing.T) {
	type row struct{ N, Square int }
	ctx, app := t.Context(), iskratest.Start(t, iskra.WithMaster("local[2]"), iskra.WithLogger(slog.New(slog.DiscardHandler)))
	readers := map[string]func(path string) (int64, error){
		"text":    func(path string) (int64, error) { return textio.Read(app, path).Count(ctx) },
		"csv":     func(path string) (int64, error) { return csvio.Read[row](app, path).Count(ctx) },
		"json":    func(path string) (int64, error) { return jsonio.Read[row](app, path).Count(ctx) },
		"parquet": func(path string) (int64, error) { return parquetio.Read[row](app, path).Count(ctx) },
		"own": func(path string) (int64, error) { // a decoder that knows where its data ends, and reads no further
			return fileio.Read(app, path, func(_ *iskra.Task, _ string, r io.Reader, yield func(int) bool) error {
				_, err := io.ReadFull(r, make([]byte, 10))
				yield(0)
				return err
			}).Count(ctx)
		},
	}
	for name, read := range readers {
		write := jsonio.Write[row]
		switch name {
		case "csv":
			write = csvio.Write[row]
		case "parquet":
			write = parquetio.Write[row]
		}
		for _, compression := range []string{"none", "gzip", "zstd"} {
			for _, rows := range []int{2, 100, 20_000} {
				dir := t.TempDir() + "/out"
				squares := iskra.Map(iskra.Range(app, 0, rows, 1), func(n int) row { return row{n, n * n} })
				Must(0, write(ctx, squares, dir, fileio.Compression(compression)))
				path := Must(filepath.Glob(dir + "/part-*"))[0]
				for _, withheld := range []bool{false, true} {
					t.Run(fmt.Sprintf("%s/%s/%d rows/withheld=%t", name, compression, rows, withheld), func(t *testing.T) {
						vfs.Register("late", func() (vfs.FS, error) { return late{withheld: withheld}, nil })
						_, err := read(lateHost + path)
						WantError(t, err, "the checksum is wrong")
					})
				}
			}
		}
	}
}

func TestDecoderThatWantsOnlyAHeaderReadsLittle(t *testing.T) {
	vfs.Register("late", func() (vfs.FS, error) { return late{}, nil })
	dir := Put(t, t.TempDir(), map[string]string{"large": "h" + strings.Repeat("x", 2<<20)})
	iskratest.Equal(t, fileio.Read(startLocal(t), lateHost+dir+"/large", func(_ *iskra.Task, _ string, r io.Reader, yield func(string) bool) error {
		header := make([]byte, 1)
		_, err := r.Read(header)
		yield(string(header))
		return err
	}), "h")
}

func TestOnlyTheUsersOwnCaptureIsWarnedOf(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	app := iskratest.Start(t, iskra.WithMaster("local[1]"), iskra.WithLogger(logger))
	// Long paths make a list of some megabytes from few files.
	files, deep := map[string]string{}, strings.Repeat(strings.Repeat("d", 200)+"/", 3)
	for i := range 3000 {
		files[fmt.Sprint(deep, i)] = "line\n"
	}
	lines := textio.Read(app, Put(t, t.TempDir(), files))
	if n := Must(lines.Count(t.Context())); n != int64(len(files)) || log.Len() > 0 {
		t.Errorf("counted %d lines, with this in the log: %s", n, &log)
	}

	large := make([]byte, 2<<20)
	iskra.Map(lines, func(string) int { return len(large) })
	if !strings.Contains(log.String(), "captures a large value") {
		t.Errorf("the log has %q", &log)
	}
}
