package s3fs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

// Open implements vfs.FS.
func (f *FS) Open(ctx context.Context, file vfs.Info, offset, length int64) (io.ReadCloser, error) {
	r := &reader{fs: f, ctx: ctx, file: file, next: offset, end: vfs.ToEnd}
	if length != vfs.ToEnd {
		r.end = offset + length
	}
	if length == 0 {
		return r, nil
	}
	if err := r.request(); err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	fs   *FS
	ctx  context.Context
	file vfs.Info // with a Version after the first response
	// end is exact after the first response.
	next, end int64
	body      io.ReadCloser
	// verifier is nil unless the whole object is read, and has a checksum.
	verifier *verifier
	// err is the first failure, which every later Read repeats.
	err error
}

func (r *reader) request() error {
	o := parse(r.file.Path)
	in := &s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key}
	if r.end != vfs.ToEnd {
		in.Range = new(fmt.Sprintf("bytes=%d-%d", r.next, r.end-1))
	} else if r.next > 0 {
		in.Range = new(fmt.Sprintf("bytes=%d-", r.next))
	}
	pinned := r.file.Version != ""
	if pinned {
		in.IfMatch = new(`"` + r.file.Version + `"`)
	}
	out, err := request(r.ctx, r.fs, o.bucket, func(route option) (*s3.GetObjectOutput, error) {
		return r.fs.client.GetObject(r.ctx, in, route, withoutSDKVerifier)
	})
	switch s := status(err); {
	case s == http.StatusRequestedRangeNotSatisfiable && r.next >= r.file.Size:
		r.end = r.next
		return nil
	case pinned && (s == http.StatusPreconditionFailed || s == http.StatusNotFound || s == http.StatusRequestedRangeNotSatisfiable):
		return fmt.Errorf("%s: %w", r.file.Path, vfs.ErrChanged)
	case err != nil:
		return explain(r.file.Path, err)
	}
	if err := r.accept(out); err != nil {
		out.Body.Close()
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	r.body = out.Body
	return nil
}

// accept checks a response, since a server that ignores a condition or a range would give other bytes.
func (r *reader) accept(out *s3.GetObjectOutput) error {
	if r.file.Version != "" && version(out.ETag) != r.file.Version {
		return vfs.ErrChanged
	}
	size, known := aws.ToInt64(out.ContentLength), out.ContentLength != nil && *out.ContentLength >= 0
	if span := aws.ToString(out.ContentRange); span != "" || r.next > 0 {
		if !strings.HasPrefix(span, fmt.Sprintf("bytes %d-", r.next)) {
			return fmt.Errorf("the server answered a request from byte %d with the range %q; it must support ranged reads", r.next, span)
		}
		var err error
		size, err = strconv.ParseInt(span[strings.LastIndexByte(span, '/')+1:], 10, 64)
		known = err == nil
	}
	if !known {
		return errors.New("the server did not say how long the object is")
	}
	r.file.Version = version(out.ETag)
	r.file.Size = size
	if r.end == vfs.ToEnd || r.end > size {
		r.end = size
	}
	if r.next == 0 && r.end == size && r.verifier == nil {
		r.verifier = newVerifier(out)
	}
	return nil
}

// Read withholds the last bytes of an object whose checksum is wrong. A caller that has all
// the bytes it wants may never look at an error beside them, or ask again.
func (r *reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.next >= r.end {
		return 0, io.EOF
	}
	n, err := r.receive(p[:min(int64(len(p)), r.end-r.next)])
	r.next += int64(n)
	if err == nil {
		err = r.verify(p[:n])
	}
	if err != nil {
		r.err = err
		return 0, err
	}
	return n, nil
}

func (r *reader) verify(received []byte) error {
	if r.verifier == nil {
		return nil
	}
	r.verifier.Write(received)
	if r.next < r.end {
		return nil
	}
	if err := r.verifier.check(); err != nil {
		return fmt.Errorf("%s: %w", r.file.Path, err)
	}
	return nil
}

// receive reads some bytes, on a new connection if the present one is broken.
func (r *reader) receive(p []byte) (int, error) {
	breaks := r.fs.newStreak()
	for {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, err
			}
		}
		n, err := r.body.Read(p)
		if err != nil {
			r.Close()
		}
		switch {
		case n > 0 || err == nil:
			return n, nil
		case r.ctx.Err() != nil:
			return 0, r.ctx.Err()
		case !breaks.again(r.ctx, true):
			return 0, fmt.Errorf("%s: the connection broke %d times at byte %d (%w); check the network and the server", r.file.Path, breaks.failures, r.next, hideEOF(err))
		}
		select {
		case <-time.After(breaks.pause()):
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
}

func (r *reader) Close() error {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
	return nil
}
