package driver

import (
	"context"
	"errors"
	"io"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
)

// CopyOutput writes the end of what an executor has printed. It may be called once the executor has registered.
func (d *Driver) CopyOutput(ctx context.Context, w io.Writer, id ident.Executor, stderr bool) error {
	if keeper, ok := d.provider.(deploy.OutputKeeper); ok {
		return keeper.CopyOutput(ctx, w, id, stderr)
	}
	if d.conf.Master.Kind == conf.Local {
		return errors.New("it runs in the driver's process, so it prints where the driver does")
	}
	return errors.New("its cluster keeps what it prints; ask with `iskra logs`")
}
