// Package s3fs is Amazon S3, or any server that speaks its protocol, as a vfs.ObjectStore.
//
// A directory is a prefix that some key has. A read is pinned to one version of its object and
// resumes where a broken connection left it. No request waits for ever on a silent server.
package s3fs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/iskra-go/iskra/internal/vfs"
)

// FS is a connection to one endpoint.
type FS struct {
	client *s3.Client
	limits
}

var _ vfs.ObjectStore = (*FS)(nil)

type limits struct {
	// attempts is how often a request is tried, and how often a read resumes without progress.
	attempts int
	// backoff is the longest pause between attempts.
	backoff time.Duration
	// silence is how long a connection may make no progress.
	silence time.Duration
	// pageSize is how many keys a listing asks for at a time.
	pageSize int32
}

var defaults = limits{attempts: 5, backoff: 2 * time.Second, silence: 30 * time.Second, pageSize: 1000}

const connections = 32

var current struct {
	sync.Mutex
	environment []string
	fs          *FS
}

// FromEnvironment gives the FS for the standard AWS configuration. It is loaded again when the AWS_ variables change.
func FromEnvironment() (vfs.FS, error) {
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	current.Lock()
	defer current.Unlock()
	if current.fs == nil || !slices.Equal(environment, current.environment) {
		fs, err := load(defaults)
		if err != nil {
			return nil, err
		}
		current.fs, current.environment = fs, environment
	}
	return current.fs, nil
}

func load(l limits) (*FS, error) {
	ctx, cancel := context.WithTimeout(context.Background(), l.silence)
	defer cancel()
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if cfg.RetryMaxAttempts > 0 {
		l.attempts = cfg.RetryMaxAttempts
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		// Other servers seldom have a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil && !strings.Contains(*o.BaseEndpoint, ".amazonaws.com")
		// Many refuse the SDK's trailing checksums too. Uploads carry Content-MD5, which all take.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.DisableLogOutputChecksumValidationSkipped = true
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			// The SDK's shared quota of retries would fail a wide job at the first throttling.
			r.MaxAttempts, r.MaxBackoff, r.RateLimiter = l.attempts, l.backoff, ratelimit.None
		})
		if c, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = c.WithTransportOptions(l.watch)
		}
	})
	return &FS{client: client, limits: l}, nil
}

func (l limits) watch(t *http.Transport) {
	dial := t.DialContext
	t.MaxIdleConnsPerHost = connections
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{c, l.silence}, nil
	}
}

// impatientConn fails when the peer is silent. A deadline for a whole request could not tell that from a large one.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// Write also extends the read that is already waiting for the response.
func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// object is a path taken apart. The key of a whole bucket is empty.
type object struct{ bucket, key string }

func parse(path string) object {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(path, "s3://"), "/")
	return object{bucket, key}
}

func (o object) path(key string) string { return "s3://" + o.bucket + "/" + key }

// prefix starts the keys below o.
func (o object) prefix() string {
	if o.key == "" {
		return ""
	}
	return o.key + "/"
}

func status(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// explain names the path and, for the usual mistakes, the fix.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	var advice string
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	switch s := status(err); {
	case code(err) == "NoSuchBucket":
		return fmt.Errorf("%s: the bucket does not exist; create it, or check the name and AWS_ENDPOINT_URL", path)
	case s == http.StatusNotFound && code(err) != "NoSuchUpload":
		return &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	case s == http.StatusForbidden:
		advice = "; check this process's AWS credentials, and what they may do in the bucket"
	case (s == http.StatusMovedPermanently || s == http.StatusBadRequest) && response.Response.Header.Get("X-Amz-Bucket-Region") != "":
		advice = "; set AWS_REGION=" + response.Response.Header.Get("X-Amz-Bucket-Region")
	case strings.Contains(err.Error(), "get credentials"):
		advice = "; give the driver and every executor credentials, by AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or a role"
	case answered && s == 0 && !errors.Is(err, context.Canceled):
		advice = "; check the network, AWS_REGION and AWS_ENDPOINT_URL"
	}
	return fmt.Errorf("%s: %w%s", path, hideEOF(err), advice)
}

// hideEOF keeps a closed connection from passing for the end of a file.
func hideEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New(err.Error())
	}
	return err
}
