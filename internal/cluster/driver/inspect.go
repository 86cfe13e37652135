package driver

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/sched"
)

// These methods make a Driver a monitor.Driver.

// CancelJob ends a job, whose Run returns cause. It does nothing if the job has ended.
func (d *Driver) CancelJob(id ident.Job, cause error) {
	d.local.Cancel(id, cause)
	d.tell(sched.JobCancelled{Job: id, Err: cancelled{cause}})
}

// Probe passes a request to an executor's probe, and returns its answer.
func (d *Driver) Probe(ctx context.Context, id ident.Executor, request []byte) ([]byte, error) {
	for _, m := range d.peers.Range {
		if m := m.(*member); m.id == id {
			answer, err := rpc.Ask[*protocol.Opaque](ctx, m.ref, &protocol.Opaque{Body: request})
			return answer.GetBody(), err
		}
	}
	return nil, fmt.Errorf("executor %s is not running", id)
}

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
