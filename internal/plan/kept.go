package plan

import (
	"context"
	"errors"

	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/pipeline"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/stage"
)

// A derivation is the one way by which a job's results come to be kept in a node's body.
// It says what becomes of them if data that the job read is later rolled back.
type derivation struct {
	site   site.Site
	what   string
	policy policy
	// from gives the node that the job runs on, given the one whose body is wanted.
	from func(n *lineage.Node) *lineage.Node
	// tail is nil if there is nothing to ask of the data.
	tail pipeline.Tail
	// accept, if set, sees the size of the results so far, and may fail the job.
	accept func(bytes int64) error
	body   func(n *lineage.Node, results [][]byte) (*lineage.Body, error)
}

type policy uint8

const (
	// snapshot is for results that stand in for the data, such as a checkpoint. They stay right
	// by themselves, and only a job that also reads the new data fails.
	snapshot policy = iota
	// renewed is for results that describe data which their operator goes on to read, such as
	// the offsets of an index. They are computed again, and so is the job that found them outdated.
	renewed
	// advisory is for results that are right for any data, and only best for this, such as a sort's
	// bounds. They never change, so that all reruns agree on them.
	advisory
)

// derive runs a derivation's job, and gives the body that it makes for n.
func (p *Planner) derive(ctx context.Context, n *lineage.Node, d derivation) (*lineage.Body, error) {
	var basis *stage.Basis
	if d.policy != advisory {
		basis = &stage.Basis{Site: d.site, What: d.what, Renewable: d.policy == renewed}
	}
	var results [][]byte
	if d.tail != nil {
		var err error
		if results, err = p.gatherWithin(ctx, d.site, d.from(n), d.tail, stage.Job{Keeps: basis}, d.accept); err != nil {
			return nil, err
		}
	}
	body, err := d.body(n, results)
	if err != nil {
		return nil, err
	}
	body.Basis = basis
	if d.policy == renewed {
		body.Renew = p.building(d)
	}
	return body, nil
}

// building is a [lineage.Spec.Build] that derives the body.
func (p *Planner) building(d derivation) func(context.Context, *lineage.Node) (*lineage.Body, error) {
	return func(ctx context.Context, n *lineage.Node) (*lineage.Body, error) { return p.derive(ctx, n, d) }
}

// renewable gives the basis of the kept value that failed a job, if computing that again would help.
func renewable(err error) *stage.Basis {
	if outdated, ok := errors.AsType[*stage.OutdatedError](err); ok && outdated.Basis.Renewable {
		return outdated.Basis
	}
	return nil
}

// parent is a [derivation.from] for an input of the node.
func parent(i int) func(*lineage.Node) *lineage.Node {
	return func(n *lineage.Node) *lineage.Node { return n.Parents()[i] }
}

// itself is a [derivation.from] for the node's own records.
func itself(n *lineage.Node) *lineage.Node { return n }
