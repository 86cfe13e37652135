package local

import (
	"context"
	"fmt"
	"io"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// CopyOutput implements [deploy.OutputKeeper].
func (c *Cluster) CopyOutput(_ context.Context, w io.Writer, id ident.Executor, stderr bool) error {
	c.mu.Lock()
	ch := c.children[id]
	c.mu.Unlock()
	if ch == nil {
		return fmt.Errorf("it has exited, and what it printed is in the driver's output under [executor %s]", id)
	}
	kept := &ch.stdout
	if stderr {
		kept = &ch.stderr
	}
	_, err := io.WriteString(w, kept.String())
	return err
}
