package frames

import (
	"bufio"
	"cmp"
	"io"
	"math/rand/v2"

	"github.com/iskra-go/iskra/internal/store/scratch/disk"
)

// File is a stream in a scratch file. It is written and finished by one goroutine, and may then
// be read by many.
type File struct {
	fs   disk.FS
	path string
	tag  uint64
	size int64

	out io.WriteCloser // nil once finished
	w   *Writer
	err error
}

// Create starts a file.
func Create(fs disk.FS, path string) (*File, error) {
	out, err := fs.Create(path)
	if err != nil {
		return nil, err
	}
	tag := rand.Uint64()
	return &File{fs: fs, path: path, tag: tag, out: out, w: NewWriter(out, tag)}, nil
}

// Append adds a frame, and does not keep it.
func (f *File) Append(frame []byte) error { return f.w.Append(frame) }

// Mark is a place between two frames of a File.
type Mark struct{ Offset, Position int64 }

// After gives the place that follows a frame of so many bytes at m.
func (m Mark) After(length int) Mark {
	return Mark{m.Offset + headerSize + int64(length), m.Position + 1}
}

// Mark gives the place of the next frame.
func (f *File) Mark() Mark { return Mark{f.w.size + int64(len(f.w.buf)), f.w.position} }

// Finish ends the stream and closes the descriptor. A second call gives the same result.
func (f *File) Finish() error {
	if f.out != nil {
		f.size, f.err = f.w.End()
		f.err = cmp.Or(f.err, f.out.Close())
		f.out = nil
	}
	return f.err
}

// Size is that of the finished file.
func (f *File) Size() int64 { return f.size }

// Path is where the file is.
func (f *File) Path() string { return f.path }

// Remove deletes the file, finished or not.
func (f *File) Remove() {
	if f.out != nil {
		f.out.Close()
		f.out = nil
	}
	_ = f.fs.Remove(f.path) // what is left goes with the scratch directory
}

// FileReader reads a File.
type FileReader struct {
	*Reader
	io.Closer
	section *io.SectionReader
	ahead   *bufio.Reader // nil until the first move
}

// Open reads the finished file from its start.
func (f *File) Open() (*FileReader, error) {
	in, err := f.fs.Open(f.path)
	if err != nil {
		return nil, err
	}
	section := io.NewSectionReader(in, 0, f.size)
	return &FileReader{Reader: NewReader(section, f.tag), Closer: in, section: section}, nil
}

// MoveTo has the reader go on from a mark. A small frame there takes one read, header and all.
func (r *FileReader) MoveTo(m Mark) {
	if r.ahead == nil {
		r.ahead = bufio.NewReaderSize(nil, 2<<10)
	}
	r.ahead.Reset(r.section)
	r.r = r.ahead
	r.position = m.Position
	r.started = false
	_, r.err = r.section.Seek(m.Offset, io.SeekStart)
}
