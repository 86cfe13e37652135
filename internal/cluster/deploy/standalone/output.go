package standalone

import (
	"context"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// CopyOutput implements [deploy.OutputKeeper]. A worker keeps an executor's output after it has exited.
func (p *Provider) CopyOutput(ctx context.Context, w io.Writer, id ident.Executor, stderr bool) error {
	return p.client.CopyLog(ctx, w, Log{App: p.app.ID, Process: string(id), Stderr: stderr}, false, func(int64) {})
}
