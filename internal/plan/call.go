package plan

import (
	"cmp"
	"context"
	"reflect"

	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/plan/lineage"
)

// largeCapture is the size of closure above which a broadcast is suggested.
const largeCapture = 1 << 20

// Call is one call of a transformation or an action. It keeps the first mistake in the
// arguments, which then stays on the new RDD or is returned by the action.
type Call struct {
	planner     *Planner // nil if the App or the RDD is missing, which is a mistake
	site        site.Site
	inputs      []*lineage.Node
	err         error
	accumulates bool
}

// Begin starts a call on an App. p may be nil.
func Begin(p *Planner) *Call {
	c := &Call{planner: p, site: site.Caller()}
	if p == nil || p.driver == nil {
		c.Fail("there is no App behind this call; get one from Start, and make RDDs with Parallelize, Range or a reader")
	}
	return c
}

// Input adds an RDD that the call reads. n is nil for the zero RDD.
func (c *Call) Input(p *Planner, n *lineage.Node) *Call {
	switch {
	case n == nil:
		c.Fail("an RDD has its zero value; assign it the result of a transformation first")
		return c
	case n.Err() != nil && len(c.inputs) == 0:
		c.err = n.Err()
	case n.Err() != nil:
		c.err = cmp.Or(c.err, n.Err())
	case p != c.planner:
		c.Fail("the RDDs belong to different Apps; make both with the same one")
	}
	c.inputs = append(c.inputs, n)
	return c
}

// Fail notes a mistake.
func (c *Call) Fail(format string, args ...any) {
	if c.err == nil {
		c.err = c.site.Errorf(format, args...)
	}
}

// Err is the first mistake.
func (c *Call) Err() error { return c.err }

// Capture copies a function or a value of the user's for the tasks.
func Capture[F any](c *Call, f F) ops.Snapshot[F] { return ops.Snapshot[F]{Value: c.capture(f)} }

// CapturePure is Capture for a function that the engine calls as often as it sees fit, such as a comparator.
func CapturePure[F any](c *Call, role string, f F) ops.Snapshot[F] {
	return ops.Snapshot[F]{Value: c.capturePure(role, f)}
}

func (c *Call) capture(f any) (snapshot closure.Value[any]) {
	if v := reflect.ValueOf(f); v.Kind() == reflect.Func && v.IsNil() {
		c.Fail("the function is nil")
	}
	if c.err != nil {
		return snapshot
	}
	snapshot, err := closure.Capture(f)
	if err != nil {
		c.Fail("%w", err)
		return snapshot
	}
	accumulates, err := c.planner.shared.Inspect(snapshot.Handles())
	if c.accumulates = c.accumulates || accumulates; err != nil {
		c.Fail("%w", err)
	}
	_, ours := f.(interface{ MadeByEngine() })
	if size := snapshot.Size(); size > largeCapture && !ours {
		c.planner.log.Warn("a function captures a large value, which every task copies; share it with NewBroadcast",
			"at", c.site.String(), "size", human.Bytes(int64(size)))
	}
	return snapshot
}

func (c *Call) capturePure(role string, f any) closure.Value[any] {
	before := c.accumulates
	c.accumulates = false
	snapshot := c.capture(f)
	if c.accumulates {
		c.Fail("the %s captures an accumulator, but how often it is called depends on spills and retries; add to the accumulator in a Map instead", role)
	}
	c.accumulates = before
	return snapshot
}

// encodable checks that records of a type can leave a task. verb says what for.
func (c *Call) encodable(t record.Type, verb string) {
	if _, err := codec.Of(t); err != nil {
		c.Fail("cannot %s: %w", verb, err)
	}
}

// encodableInput is encodable for the records of an input.
func (c *Call) encodableInput(i int, verb string) {
	if c.err == nil {
		c.encodable(c.inputs[i].Type, verb)
	}
}

// keyable checks that K can be hashed alike in every process.
func keyable[K comparable](c *Call) {
	if _, err := codec.KeyFor[K](); err != nil {
		c.Fail("%w", err)
	}
}

// Partitions checks a number of partitions.
func (c *Call) Partitions(n int) int {
	if n < 1 || n > MaxPartitions {
		c.Fail("the number of partitions is %d; it must be from 1 to %d", n, MaxPartitions)
	}
	return n
}

// orDefault is Partitions for a source, where 0 means the default.
func (c *Call) orDefault(n int) int {
	if n == 0 && c.err == nil {
		return c.planner.driver.Parallelism()
	}
	return c.Partitions(n)
}

// Node makes the call's RDD.
func (c *Call) Node(t record.Type, spec lineage.Spec) *lineage.Node {
	if c.err != nil {
		n := lineage.New(0, c.site, t, lineage.Spec{})
		n.Fail(c.err)
		return n
	}
	spec.Parents = c.inputs
	n := lineage.New(c.planner.nextRDD(), c.site, t, spec)
	if c.accumulates {
		c.planner.shared.Watch(n)
	}
	return n
}

// ready builds the RDD of an action.
func (c *Call) ready(ctx context.Context) (*lineage.Node, error) {
	if err := cmp.Or(c.err, ctx.Err()); err != nil {
		return nil, err
	}
	return c.inputs[0], lineage.Build(ctx, c.inputs[0])
}

// Protect runs the user's code in the driver.
func (c *Call) Protect(f func() error) error {
	var own error
	if err := ops.Protect(func() error { own = f(); return nil }); err != nil {
		return c.site.Errorf("in the driver: %w", err)
	}
	return own
}
