package s3fs

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/iskra-go/iskra/internal/vfs"
)

// partSize doubles every 1,000 parts, so that the 10,000 that S3 allows can hold any object.
func partSize(sent int) int { return 8 << 20 << min(sent/1000, 7) }

// ticket is all that completing an upload needs.
type ticket struct {
	Upload string
	ETags  []string
	Size   int64
}

// upload fills one part while it sends the one before.
type upload struct {
	fs     *FS
	ctx    context.Context
	cancel context.CancelFunc
	path   string
	// held says that Close leaves the object for Publish.
	held bool

	part, spare []byte
	// sending gives the result of the part in flight, whose sender owns the ticket until then.
	sending chan error
	sent    int
	ticket  ticket
	err     error
	closed  bool
}

// Create implements vfs.FS.
func (f *FS) Create(ctx context.Context, path string) (vfs.Writer, error) {
	return f.newUpload(ctx, path, false), nil
}

// Upload implements vfs.ObjectStore.
func (f *FS) Upload(ctx context.Context, path string) (vfs.Upload, error) {
	return f.newUpload(ctx, path, true), nil
}

func (f *FS) newUpload(ctx context.Context, path string, held bool) *upload {
	u := &upload{fs: f, path: path, held: held}
	u.ctx, u.cancel = context.WithCancel(ctx)
	return u
}

func (u *upload) Write(p []byte) (written int, err error) {
	for written < len(p) && u.err == nil {
		size := partSize(u.sent)
		if len(u.part) == size {
			u.send()
			continue
		}
		n := min(len(p)-written, size-len(u.part))
		if need := len(u.part) + n; need > cap(u.part) {
			u.part = append(make([]byte, 0, min(max(need, 4*cap(u.part)), size)), u.part...)
		}
		u.part = append(u.part, p[written:written+n]...)
		written += n
	}
	return written, u.err
}

func (u *upload) wait() error {
	if u.sending != nil {
		u.err, u.sending = <-u.sending, nil
	}
	return u.err
}

func (u *upload) send() {
	if u.wait() != nil {
		return
	}
	part, done := u.part, make(chan error, 1)
	u.part, u.spare, u.sending = u.spare[:0], part, done
	u.sent++
	go func() { done <- explain(u.path, u.sendPart(part)) }()
}

func (u *upload) sendPart(part []byte) error {
	o := parse(u.path)
	if u.ticket.Upload == "" {
		out, err := u.fs.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{Bucket: &o.bucket, Key: &o.key})
		if err != nil {
			return err
		}
		u.ticket.Upload = aws.ToString(out.UploadId)
	}
	out, err := u.fs.client.UploadPart(u.ctx, &s3.UploadPartInput{
		Bucket: &o.bucket, Key: &o.key, UploadId: &u.ticket.Upload, PartNumber: new(int32(len(u.ticket.ETags) + 1)),
		Body: bytes.NewReader(part), ContentMD5: checksum(part),
	})
	if err != nil {
		return err
	}
	u.ticket.ETags, u.ticket.Size = append(u.ticket.ETags, aws.ToString(out.ETag)), u.ticket.Size+int64(len(part))
	return nil
}

func checksum(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func (u *upload) Close() error {
	if u.closed {
		return nil
	}
	if !u.held && u.sent == 0 {
		o := parse(u.path)
		_, err := u.fs.client.PutObject(u.ctx, &s3.PutObjectInput{Bucket: &o.bucket, Key: &o.key, Body: bytes.NewReader(u.part), ContentMD5: checksum(u.part)})
		u.err = explain(u.path, err)
	} else if u.send(); u.wait() == nil && !u.held {
		u.err = explain(u.path, u.fs.complete(u.ctx, u.path, u.ticket))
	}
	u.cancel()
	u.closed, u.part, u.spare = u.err == nil, nil, nil
	return u.err
}

func (u *upload) Ticket() string {
	text, _ := json.Marshal(u.ticket) // it holds only strings and a number
	return string(text)
}

func (u *upload) Abort() {
	u.cancel()
	_ = u.wait()
	if u.closed || u.ticket.Upload == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), u.fs.silence)
	defer cancel()
	_ = u.fs.abort(ctx, u.path, u.ticket.Upload) // the driver tries again when the job ends
	u.ticket.Upload = ""
}

// Publish implements vfs.ObjectStore. The path must be new.
func (f *FS) Publish(ctx context.Context, path, text string) error {
	var t ticket
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return fmt.Errorf("%s: reading the upload's ticket: %w", path, err)
	}
	err := f.complete(ctx, path, t)
	if code(err) == "NoSuchUpload" {
		// An earlier attempt may have succeeded and lost its response.
		if info, statErr := f.Stat(ctx, path); statErr == nil && !info.Dir && info.Size == t.Size {
			return nil
		}
		return fmt.Errorf("%s: its upload was aborted, by a lifecycle rule or by another job that wrote the directory: %w", path, err)
	}
	return explain(path, err)
}

func (f *FS) complete(ctx context.Context, path string, t ticket) error {
	parts := make([]types.CompletedPart, len(t.ETags))
	for i := range parts {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &t.ETags[i]}
	}
	o := parse(path)
	_, err := f.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &o.bucket, Key: &o.key, UploadId: &t.Upload, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

func (f *FS) abort(ctx context.Context, path, upload string) error {
	o := parse(path)
	_, err := f.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &o.bucket, Key: &o.key, UploadId: &upload})
	if code(err) == "NoSuchUpload" {
		return nil
	}
	return explain(path, err)
}

// AbortUploads implements vfs.ObjectStore.
func (f *FS) AbortUploads(ctx context.Context, dir string, match func(path string) bool) error {
	o := parse(dir)
	// List first, since an aborted upload may no longer do to mark a page.
	pending := map[string]string{}
	pages := s3.NewListMultipartUploadsPaginator(f.client, &s3.ListMultipartUploadsInput{Bucket: &o.bucket, Prefix: new(o.prefix())})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return explain(dir, err)
		}
		for _, u := range page.Uploads {
			if path := o.path(aws.ToString(u.Key)); match(path) {
				pending[aws.ToString(u.UploadId)] = path
			}
		}
	}
	var g errgroup.Group
	g.SetLimit(connections)
	for upload, path := range pending {
		g.Go(func() error { return f.abort(ctx, path, upload) })
	}
	return g.Wait()
}
