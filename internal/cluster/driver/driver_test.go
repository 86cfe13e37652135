package driver

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/cluster/executor"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/stage/task"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

func TestMain(m *testing.M) {
	executor.ServeIfExecutor()
	goleak.VerifyTestMain(m)
}

// echo's result is its partition's number.
type echo struct{ padding []byte }

func (echo) Run(t *task.Context) (task.Output, error) {
	return task.Output{Value: []byte(strconv.Itoa(t.Partition))}, nil
}

func echoJob(partitions, padding int) stage.Job {
	j := stage.Job{Stage: &stage.Stage{
		Steps: []stage.Step{{RDD: 1, Partitions: partitions}},
		Code:  func() ([]byte, error) { return closure.Marshal[task.Program](echo{make([]byte, padding)}) },
	}}
	for p := range partitions {
		j.Partitions = append(j.Partitions, p)
	}
	j.Result = func(index int, value []byte) error {
		if string(value) != strconv.Itoa(index) {
			return errors.New("partition " + strconv.Itoa(index) + " gave " + string(value))
		}
		return nil
	}
	return j
}

func start(t *testing.T, master string, settings ...string) (*Driver, context.Context) {
	t.Helper()
	explicit := map[string]string{"master": master, "local.dir": t.TempDir()}
	for pair := range slices.Chunk(settings, 2) {
		explicit[pair[0]] = pair[1]
	}
	c, err := conf.Load(explicit, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	d, err := Start(ctx, Options{Conf: c, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(c.LocalDir); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return d, ctx
}

// onLoop runs f on the loop, after the step that takes in what has been posted so far.
func onLoop(d *Driver, f func(*loop)) {
	done := make(chan struct{})
	d.inbox.Post(func(l *loop) {
		defer close(done)
		l.step()
		f(l)
	})
	<-done
}

// A puppet is an executor that the test speaks for.
type puppet struct {
	driver rpc.Ref
	orders chan *protocol.Order
}

func connect(t *testing.T, d *Driver) *puppet {
	t.Helper()
	node, err := rpc.NewNode(rpc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	p := &puppet{orders: make(chan *protocol.Order, 1000)}
	node.Register(protocol.ExecutorEndpoint, rpc.Endpoint{Receive: func(c *rpc.Call) {
		for _, o := range c.Message.(*protocol.Orders).List {
			p.orders <- o
		}
	}})
	p.driver = node.Join(d.node).Ref(protocol.DriverEndpoint)
	return p
}

func register(t *testing.T, d *Driver, id, service string) *puppet {
	t.Helper()
	p := connect(t, d)
	if _, err := p.driver.Ask(t.Context(), &protocol.Hello{Executor: id, Binary: d.binary}); err != nil {
		t.Fatal(err)
	}
	if err := p.driver.Send(&protocol.Ready{Location: &protocol.Location{Host: id, Service: service}, Cores: 1}); err != nil {
		t.Fatal(err)
	}
	return p
}

// next skips to the next order that matches.
func (p *puppet) next(ctx context.Context, t *testing.T, match func(*protocol.Order) bool) *protocol.Order {
	t.Helper()
	for {
		select {
		case o := <-p.orders:
			if match(o) {
				return o
			}
		case <-ctx.Done():
			t.Fatal("the order never came")
		}
	}
}

func isLaunch(o *protocol.Order) bool { return o.GetLaunch() != nil }

func (p *puppet) report(end *protocol.TaskEnd) error {
	return p.driver.Send(&protocol.Report{Ends: []*protocol.TaskEnd{end}})
}

func submit(ctx context.Context, d *Driver, j stage.Job) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- d.Run(ctx, j) }()
	return ended
}

const oneExecutor = "local-cluster[1,1,64]"

func TestEveryResultArrivesOnceAndNothingIsKept(t *testing.T) {
	for _, master := range []string{"local[2]", "local-cluster[2,1,64]"} {
		t.Run(master, func(t *testing.T) {
			d, ctx := start(t, master)
			var starts, ends int
			events := d.Bus().Subscribe(event.Lossless, func(r event.Record) {
				switch r.Event.(type) {
				case event.TaskStart:
					starts++
				case event.TaskEnd:
					ends++
				}
			})
			for _, padding := range []int{0, 2 * maxInlineCode} {
				j, results, last := echoJob(5000, padding), make([]int, 5000), stage.Progress{}
				check := j.Result
				j.Result = func(i int, v []byte) error { results[i]++; return check(i, v) }
				j.Progress = func(p stage.Progress) { last = p }
				if err := d.Run(ctx, j); err != nil {
					t.Fatal(err)
				}
				if slices.Min(results) != 1 || slices.Max(results) != 1 || last.Done != 5000 {
					t.Errorf("results came %d to %d times, and progress ended at %+v", slices.Min(results), slices.Max(results), last)
				}
			}
			onLoop(d, func(l *loop) {
				if n := len(l.running) + len(l.stages) + len(l.stored) + l.core.Size() + l.store.Broadcasts.Held(); n != 0 {
					t.Errorf("%d records are left", n)
				}
			})
			events.Close()
			if starts < 10_000 || ends != starts {
				t.Errorf("%d tasks started and %d ended", starts, ends)
			}
		})
	}
}

func TestStageCodeIsSentOnceAndForgotten(t *testing.T) {
	d, ctx := start(t, oneExecutor, "dynamic-allocation", "true", "dynamic-allocation.backlog-timeout", "1h")
	onLoop(d, func(l *loop) {
		l.fleet.SetTarget(0)
		l.lose(l.members["1"], errors.New("not needed"), true)
	})
	p := register(t, d, "puppet", "")
	ended := submit(ctx, d, echoJob(3, 0))

	codes := 0
	p.next(ctx, t, func(o *protocol.Order) bool {
		if o.GetCode() != nil {
			codes++
		}
		for i, id := range o.GetLaunch().GetTasks() {
			_ = p.report(&protocol.TaskEnd{Task: id, Value: []byte(strconv.FormatInt(o.GetLaunch().Partitions[i], 10))})
			if o.GetLaunch().Partitions[i] == 2 {
				if err := <-ended; err != nil {
					t.Error(err)
				}
				_ = p.driver.Send(&protocol.Heartbeat{})
			}
		}
		_, forget := o.Kind.(*protocol.Order_ForgetStage)
		return forget
	})
	if codes != 1 {
		t.Errorf("the code was sent %d times", codes)
	}
}

func TestStoredResultIsLostBeforeItIsPulled(t *testing.T) {
	d, ctx := start(t, oneExecutor)
	p := register(t, d, "puppet", "")
	ended := submit(ctx, d, echoJob(2, 0))

	id := p.next(ctx, t, isLaunch).GetLaunch().Tasks[0]
	_ = p.report(&protocol.TaskEnd{Task: id, Stored: &protocol.Stored{ValueSize: 2 << 20, Size: 2 << 20}})
	d.notify(deploy.Exited{Executor: "puppet", Exit: deploy.Exit{Status: "signal: killed"}})

	if err := <-ended; err != nil {
		t.Error(err)
	}
	onLoop(d, func(l *loop) {
		if len(l.stored) > 0 {
			t.Error("the result is still awaited")
		}
	})
}

func TestResultOverTheLimitIsNotPulled(t *testing.T) {
	d, ctx := start(t, oneExecutor, "driver.max-result-size", "1MiB")
	p := register(t, d, "puppet", "")
	ended := submit(ctx, d, echoJob(2, 0))

	// The puppet serves nothing, so a pull would fail and the task run again elsewhere.
	id := p.next(ctx, t, isLaunch).GetLaunch().Tasks[0]
	_ = p.report(&protocol.TaskEnd{Task: id, Stored: &protocol.Stored{ValueSize: 2 << 20, Size: 2 << 20}})
	if err := <-ended; !errors.Is(err, sched.ErrResultTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherBinaryIsRefused(t *testing.T) {
	d, ctx := start(t, oneExecutor)
	p := connect(t, d)
	if _, err := p.driver.Ask(ctx, &protocol.Hello{Executor: "stale", Binary: "older"}); err == nil || !strings.Contains(err.Error(), "another binary") {
		t.Errorf("got %v", err)
	}
	if _, err := p.driver.Ask(ctx, &protocol.Ready{Cores: 1}); err == nil {
		t.Error("it was admitted all the same")
	}
}

func TestNothingIsHeardFromALostExecutor(t *testing.T) {
	d, ctx := start(t, oneExecutor, "executor.timeout", "1s")
	p := register(t, d, "puppet", "")
	ended := submit(ctx, d, echoJob(2, 0))
	id := p.next(ctx, t, isLaunch).GetLaunch().Tasks[0]

	<-p.driver.Peer().Done()
	if err := p.report(&protocol.TaskEnd{Task: id, Value: []byte("stale")}); !errors.Is(err, rpc.ErrClosed) {
		t.Errorf("its report gave %v", err)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
	select {
	case <-register(t, d, "puppet", "").driver.Peer().Done():
	case <-ctx.Done():
		t.Error("it was let in again")
	}
}

func TestLostHostTakesItsExecutors(t *testing.T) {
	d, ctx := start(t, oneExecutor, "task.max-failures", "1")
	p := register(t, d, "puppet", "worker:7337")
	ended := submit(ctx, d, echoJob(2, 0))
	p.next(ctx, t, isLaunch)

	d.notify(deploy.HostLost{Host: "puppet", Service: "worker:7337", Reason: "silent"})
	if err := <-ended; err != nil {
		t.Errorf("its task was blamed: %v", err)
	}
	<-p.driver.Peer().Done()
}

func TestProviderGivesUp(t *testing.T) {
	d, ctx := start(t, "local[1]")
	cause := errors.New("the quota is spent")
	d.notify(deploy.Fatal{Err: cause})
	if err := d.Run(ctx, echoJob(1, 0)); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestCancelJobGivesItsCause(t *testing.T) {
	d, ctx := start(t, oneExecutor)
	p := register(t, d, "puppet", "")
	ended := submit(ctx, d, echoJob(2, 0))
	id := p.next(ctx, t, isLaunch).GetLaunch().Tasks[0]

	cause := errors.New("stopped from the UI")
	d.CancelJob(ident.Job(0), cause)
	if err := <-ended; !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	p.next(ctx, t, func(o *protocol.Order) bool { return o.GetKill() == id })
}

func FuzzReport(f *testing.F) {
	seed, err := proto.Marshal(&protocol.Report{Ends: []*protocol.TaskEnd{
		{Task: 1, Value: []byte("v"), Effects: &protocol.Effects{MapStatus: new(mapout.Status).Append(nil), Updates: []*protocol.Update{{Accumulator: 1}}}},
		{Task: 2, Outcome: protocol.EncodeOutcome(stage.FetchFailed), Fetch: &protocol.FetchFailure{Map: 3}, Failure: &protocol.Failure{Text: "gone"}},
	}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	reportable := []stage.Outcome{
		stage.Succeeded, stage.Failed, stage.Fatal, stage.FetchFailed, stage.Interrupted,
		stage.DiskFull, stage.Cancelled, stage.Abandoned, stage.Recalled,
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		report := new(protocol.Report)
		if proto.Unmarshal(wire, report) != nil {
			return
		}
		for _, e := range decodeReport(nil, report) {
			if !slices.Contains(reportable, e.Outcome) || len(e.updates()) != len(e.end.Effects.GetUpdates()) || e.end.DecodeMetrics().ResultBytes < 0 {
				t.Errorf("%v became %+v", e.end, e.TaskReport)
			}
		}
	})
}

func TestClockLeavesOutPauses(t *testing.T) {
	c := clock{last: time.Now().Add(-time.Hour), maxStep: time.Second}
	if now := c.read(); now != time.Second {
		t.Errorf("an hour's pause counted as %v", now)
	}
}
