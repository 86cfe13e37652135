package plan

import (
	"fmt"
	"slices"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan/lineage"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	"github.com/iskra-go/iskra/internal/store/memory"
)

// BroadcastJoin collects its second input in a job of its own, and from then on does without it.
func BroadcastJoin[K comparable, L, R, U any](c *Call, join *ops.Join[K, L, R, U]) lineage.Spec {
	keyable[K](c)
	return broadcasting(c, func(small broadcast.Ref) ops.Operator {
		return &ops.BroadcastJoin[K, L, R, U]{Join: *join, Small: small}
	})
}

func broadcasting(c *Call, op func(small broadcast.Ref) ops.Operator) lineage.Spec {
	c.encodableInput(1, "broadcast")
	if c.err != nil {
		return lineage.Spec{}
	}
	p, at := c.planner, c.site
	table := derivation{site: at, what: "broadcast", policy: snapshot, from: parent(1), tail: ops.Collect{}}
	// Elsewhere each executor refuses what it has no room for. Here the driver would overrun the executor's
	// memory first, since it holds the records twice while it joins them up.
	if room := memory.Capacity(p.conf.ExecutorMemory) / 2; p.conf.Master.Kind == conf.Local && (room < p.conf.MaxResultSize || p.conf.MaxResultSize == 0) {
		refusal := fmt.Sprintf("the small side has more than %s, and does not fit in the executor's memory; "+
			"raise executor.memory, or use Join, which holds neither side whole", human.Bytes(room))
		table.tail = ops.Collect{Room: room, TooLarge: refusal}
		table.accept = func(bytes int64) error {
			if bytes > room {
				return at.Errorf("%s", refusal)
			}
			return nil
		}
	}
	table.body = func(n *lineage.Node, lists [][]byte) (*lineage.Body, error) {
		for i, list := range lists {
			lists[i] = ops.Records(list)
		}
		small, err := p.shared.Publish(slices.Concat(lists...))
		if err != nil {
			return nil, at.Errorf("%w", err)
		}
		body := oneToOne(op(small.Ref), n.Parents()[:1])
		body.Keep = small
		return body, nil
	}
	return lineage.Spec{Lay: KeepsKeys.lay, Build: p.building(table)}
}
