package s3fs

import (
	"context"
	"errors"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
)

var errUnsigned = errors.New("the request was not signed, since this process has no credentials")

// credentials knows whether the process has any. One that has none sends its requests unsigned,
// which a public bucket accepts.
//
// When nothing is configured the SDK's last resort is the instance's role, and only asking shows
// whether there is one. Away from Amazon that takes seconds, so a failure is remembered until
// a request is refused. Credentials that are configured, or were once found, are never
// dropped: a failure to get them is an error.
type credentials struct {
	provider aws.CredentialsProvider

	mu    sync.Mutex
	exist bool
	err   error // of the latest search
}

func newCredentials(provider aws.CredentialsProvider) *credentials {
	return &credentials{provider: provider, exist: !aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil))}
}

// missing says why there are no credentials, or is nil if there are some.
func (c *credentials) missing(ctx context.Context) error {
	c.mu.Lock()
	exist, err := c.exist, c.err
	c.mu.Unlock()
	switch {
	case exist:
		return nil
	case err != nil:
		return err
	}
	return c.search(ctx)
}

// search is missing without its memory. The SDK lets concurrent searches share one request.
func (c *credentials) search(ctx context.Context) error {
	_, err := c.provider.Retrieve(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exist = c.exist || err == nil
	c.err = err
	return err
}
