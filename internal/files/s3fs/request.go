package s3fs

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// option adjusts one call of the SDK.
type option = func(*s3.Options)

// route is how requests reach one bucket. It starts as a guess, which the server's refusals correct.
type route struct {
	region string
	// noCredentials, if set, is why the request is not signed.
	noCredentials error
	// pays says that the caller accepts the charges of a requester-pays bucket.
	pays bool
}

func (r route) apply(o *s3.Options) {
	o.Region = r.region
	if r.noCredentials != nil {
		o.Credentials = nil
	}
	if r.pays {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
}

// request makes a call to a bucket, and repeats it if it went to the wrong region or lacked a signature
// that can now be given. So call must start its body afresh, and must pass the option to the SDK.
func request[T any](ctx context.Context, f *FS, bucket string, call func(option) (T, error)) (T, error) {
	r := route{region: f.region, noCredentials: f.credentials.missing(ctx), pays: f.pays && !isDirectoryBucket(bucket)}
	if known, ok := f.regions.Load(bucket); ok {
		r.region = known.(string)
	}
	out, err := call(r.apply)

	if region := f.rightRegion(ctx, bucket, r, err); region != "" && region != r.region {
		r.region = region
		f.regions.Store(bucket, region)
		out, err = call(r.apply)
	}

	if r.noCredentials == nil || status(err) != http.StatusForbidden {
		return out, err
	}
	r.noCredentials = f.credentials.search(ctx)
	if r.noCredentials != nil {
		return out, fmt.Errorf("%w; %w (%w)", err, errUnsigned, r.noCredentials)
	}
	return call(r.apply)
}

// rightRegion is the bucket's region, if err might be about that and the server tells.
func (f *FS) rightRegion(ctx context.Context, bucket string, r route, err error) string {
	if region := regionIn(err); region != "" {
		return region
	}
	switch code(err) {
	case "PermanentRedirect", "MovedPermanently", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "BadRequest":
		// HeadBucket names the region whatever the caller may do in the bucket.
		out, err := f.client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket}, r.apply)
		if err == nil && out.BucketRegion != nil {
			return *out.BucketRegion
		}
		return regionIn(err)
	}
	return ""
}

// regionIn is the region that a redirect or a complaint about the request names.
func regionIn(err error) string {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	if !ok {
		return ""
	}
	switch response.HTTPStatusCode() {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest:
		return response.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}
