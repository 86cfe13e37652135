package s3fs

import (
	"context"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/iskra-go/iskra/internal/vfs"
)

// Stat implements vfs.FS.
func (f *FS) Stat(ctx context.Context, path string) (vfs.Info, error) {
	o := parse(path)
	var file vfs.Info
	if o.key != "" {
		head, err := f.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.bucket, Key: &o.key})
		if err != nil && status(err) != http.StatusNotFound {
			return file, explain(path, err)
		}
		if err == nil && !strings.Contains(aws.ToString(head.ContentType), "directory") {
			file = vfs.Info{Path: path, Size: aws.ToInt64(head.ContentLength), Version: version(head.ETag)}
		}
		if file.Size > 0 { // an empty object may only stand for a directory
			return file, nil
		}
	}
	page, err := f.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: &o.bucket, Prefix: new(o.prefix()), MaxKeys: new(int32(1)), EncodingType: types.EncodingTypeUrl,
	})
	switch {
	case err == nil && (o.key == "" || len(page.Contents) > 0 || aws.ToBool(page.IsTruncated)):
		return vfs.Info{Path: path, Dir: true}, nil
	case file.Path != "":
		return file, nil
	case err != nil:
		return file, explain(path, err)
	}
	return file, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
}

func version(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// List implements vfs.FS.
func (f *FS) List(ctx context.Context, dir string) ([]vfs.Info, error) {
	entries, err := f.list(ctx, dir, new("/"))
	entries = slices.DeleteFunc(entries, isPlaceholder)
	slices.SortFunc(entries, func(a, b vfs.Info) int { return strings.Compare(a.Path, b.Path) })
	return entries, err
}

// isPlaceholder recognises the empty object by which a console shows a directory.
func isPlaceholder(e vfs.Info) bool { return strings.HasSuffix(e.Path, "/") }

// Walk implements vfs.FS. One listing covers every depth, which takes far fewer requests than one for each directory.
func (f *FS) Walk(ctx context.Context, dir string, skip func(name string, dir bool) bool) ([]vfs.Info, error) {
	files, err := f.list(ctx, dir, nil)
	return slices.DeleteFunc(files, func(e vfs.Info) bool {
		rest, _ := vfs.Rel(dir, e.Path)
		for more := skip != nil; more; {
			var name string
			if name, rest, more = strings.Cut(rest, "/"); skip(name, more) {
				return true
			}
		}
		return isPlaceholder(e)
	}), err
}

func (f *FS) list(ctx context.Context, dir string, delimiter *string) (entries []vfs.Info, err error) {
	o := parse(dir)
	pages := s3.NewListObjectsV2Paginator(f.client, &s3.ListObjectsV2Input{
		Bucket: &o.bucket, Prefix: new(o.prefix()), Delimiter: delimiter, MaxKeys: &f.pageSize,
		EncodingType: types.EncodingTypeUrl, // XML cannot carry every character of a key
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, explain(dir, err)
		}
		for _, c := range page.Contents {
			entries = append(entries, vfs.Info{Path: o.path(decodeKey(c.Key, page.EncodingType)), Size: aws.ToInt64(c.Size), Version: version(c.ETag)})
		}
		for _, p := range page.CommonPrefixes {
			entries = append(entries, vfs.Info{Path: o.path(strings.TrimSuffix(decodeKey(p.Prefix, page.EncodingType), "/")), Dir: true})
		}
	}
	return entries, nil
}

func decodeKey(key *string, encoding types.EncodingType) string {
	if encoding == types.EncodingTypeUrl {
		if decoded, err := url.QueryUnescape(aws.ToString(key)); err == nil {
			return decoded
		}
	}
	return aws.ToString(key)
}

// Remove implements vfs.FS. It deletes one key for each request, since servers disagree on how a batch is checksummed.
func (f *FS) Remove(ctx context.Context, paths ...string) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(connections)
	for _, path := range paths {
		g.Go(func() error {
			o := parse(path)
			_, err := f.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key})
			if code(err) == "NoSuchKey" {
				return nil
			}
			return explain(path, err)
		})
	}
	return g.Wait()
}

// RemoveAll implements vfs.FS.
func (f *FS) RemoveAll(ctx context.Context, path string) error {
	entries, err := f.list(ctx, path, nil)
	if err != nil {
		return err
	}
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.Path
	}
	if len(paths) == 0 && parse(path).key != "" {
		paths = append(paths, path)
	}
	return f.Remove(ctx, paths...)
}
