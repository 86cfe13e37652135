package deploy

import (
	"context"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// OutputKeeper is a [Provider] that keeps the end of what its executors print, which the UI shows.
type OutputKeeper interface {
	// CopyOutput writes what is kept of an executor's standard output, or of its standard error.
	CopyOutput(ctx context.Context, w io.Writer, id ident.Executor, stderr bool) error
}
