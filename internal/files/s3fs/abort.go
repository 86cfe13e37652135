package s3fs

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// AbortUploads implements vfs.ObjectStore.
func (f *FS) AbortUploads(ctx context.Context, dir string, match func(path string) bool, likely ...string) error {
	o := parse(dir)
	// List first, since an aborted upload may no longer do to mark a page.
	uploads, byWholeKey, err := f.listUploads(ctx, o.bucket, o.prefix())
	if err == nil && byWholeKey {
		uploads, err = f.listUploadsByKey(ctx, o.bucket, likely)
	}
	if err != nil {
		return explain(dir, err)
	}
	pending := map[string]string{}
	for _, u := range uploads {
		key := aws.ToString(u.Key)
		if strings.HasPrefix(key, o.prefix()) && match(o.path(key)) {
			pending[aws.ToString(u.UploadId)] = o.path(key)
		}
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(connections)
	for upload, path := range pending {
		g.Go(func() error { return f.abort(ctx, path, upload) })
	}
	return g.Wait()
}

// listUploads also reports whether the server took the prefix for a whole key.
func (f *FS) listUploads(ctx context.Context, bucket, prefix string) (uploads []types.MultipartUpload, byWholeKey bool, err error) {
	pages := s3.NewListMultipartUploadsPaginator(f.client, &s3.ListMultipartUploadsInput{Bucket: &bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := request(ctx, f, bucket, func(route option) (*s3.ListMultipartUploadsOutput, error) { return pages.NextPage(ctx, route) })
		if err != nil {
			return nil, false, err
		}
		uploads = append(uploads, page.Uploads...)
		byWholeKey = len(uploads) == 0 && isMinIO(page.ResultMetadata)
	}
	return uploads, byWholeKey, nil
}

// listUploadsByKey finds what MinIO shows: the uploads at each of the paths and, in recent
// versions, those of the whole bucket. It expires any others by itself.
func (f *FS) listUploadsByKey(ctx context.Context, bucket string, paths []string) ([]types.MultipartUpload, error) {
	all, _, err := f.listUploads(ctx, bucket, "")
	if err != nil && status(err) != http.StatusForbidden { // a policy may be limited to a prefix
		return nil, err
	}
	found := make([][]types.MultipartUpload, len(paths))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(connections)
	for i, path := range paths {
		g.Go(func() (err error) {
			found[i], _, err = f.listUploads(ctx, bucket, parse(path).key)
			return err
		})
	}
	err = g.Wait()
	return slices.Concat(append(found, all)...), err
}

func (f *FS) abort(ctx context.Context, path, upload string) error {
	o := parse(path)
	_, err := request(ctx, f, o.bucket, func(route option) (*s3.AbortMultipartUploadOutput, error) {
		return f.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &o.bucket, Key: &o.key, UploadId: &upload}, route)
	})
	if code(err) == "NoSuchUpload" {
		return nil
	}
	return explain(path, err)
}
