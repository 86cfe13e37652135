package sim

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/compute/ops"
	"github.com/iskra-go/iskra/internal/plan/choice"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/sched/core"
	"github.com/iskra-go/iskra/internal/stage"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// BenchmarkWideShuffle is the driver's side of a 50,000 × 50,000 shuffle on 2,000 executors, one
// of which is lost halfway through the reducers. It fails if the process ever needs 2 GiB.
func BenchmarkWideShuffle(b *testing.B) {
	for b.Loop() {
		w := runWide(b, 50_000, 2000)
		b.ReportMetric(float64(w.inCore.Nanoseconds())/float64(w.tasks), "core-ns/task")
		b.ReportMetric(float64(w.plan().Milliseconds()), "plan-ms")
		b.ReportMetric(float64(w.published.largest>>20), "table-MiB")
	}
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	b.ReportMetric(float64(m.Sys>>20), "peak-MiB")
	if m.Sys >= 2<<30 {
		b.Errorf("the process took %d MiB", m.Sys>>20)
	}
}

func TestWideShuffle(t *testing.T) {
	const width, executors = 2400, 20
	w := runWide(t, width, executors)
	if most := 2*width + 2*width/executors; w.tasks <= 2*width || w.tasks > most {
		t.Errorf("%d tasks ran, want those of the job and the share of one executor", w.tasks)
	}
	w.plan()
	if got := w.master.Encodings(); got != 2 {
		t.Errorf("the table was encoded %d times, want once before the loss and once after", got)
	}
}

// plan makes the choices that go by the shuffle's sizes, for a join of it with one map, and gives the time that they took.
func (w *wide) plan() time.Duration {
	width := w.master.Snapshot(1).Maps()
	other := &mapout.Status{Shuffle: 2, Reducers: width}
	other.SetBlocks([]mapout.Block{{Reduce: width / 2, Size: 100}})
	w.master.Register(2, 1, width)
	if err := w.master.Add(other, w.places["executor-0"]); err != nil {
		w.tb.Fatal(err)
	}
	start := time.Now()
	limits := choice.Limits{Grain: 1 << 20, Slots: 4 * len(w.places)}
	outputs := w.master.Snapshot(1)
	limits.Group(outputs.ReduceSizes())
	if d := limits.Divide(&ops.Join{Streams: ops.Streams{BySize: true}}, [2]mapout.Snapshot{outputs, w.master.Snapshot(2)}); d.Divided == 0 {
		w.tb.Error("no partition was divided")
	}
	return time.Since(start)
}

// wide drives the real core and the real tracker, as the driver's loop does.
type wide struct {
	tb        testing.TB
	core      *core.Core
	master    *mapout.Master
	published publisher
	places    map[ident.Executor]ident.Location
	running   []wideTask
	fetched   map[ident.Executor]ident.Epoch
	ended     bool

	tasks  int
	inCore time.Duration
}

type wideTask struct {
	sched.Task
	shuffle ident.Shuffle
}

// publisher keeps the last table uncompressed, and the one before it until then.
type publisher struct {
	table   []byte
	largest int
}

func (p *publisher) Put(data []byte) (broadcast.Ref, error) {
	p.table, p.largest = data, max(p.largest, len(data))
	return broadcast.Ref{}, nil
}

func (*publisher) Remove(ident.Broadcast) {}

func runWide(tb testing.TB, width, executors int) *wide {
	w := &wide{tb: tb, core: core.New(sched.ConfigOf(conf.Default())), places: map[ident.Executor]ident.Location{}, fetched: map[ident.Executor]ident.Epoch{}}
	w.master = mapout.NewMaster(&w.published, 1, 512<<10)
	for i := range executors {
		id := fmt.Sprint("executor-", i)
		at := ident.Location{Executor: ident.Executor(id), Host: id, Addr: id + ":7078", Dir: "/var/lib/iskra/app/" + id}
		w.places[at.Executor] = at
		w.step(sched.ExecutorAdded{Location: at, Slots: 4})
	}
	job := sched.JobSubmitted{Partitions: make([]int, width)}
	for i := range job.Partitions {
		job.Partitions[i] = i
	}
	job.Stage = (&RDD{ID: 2, Partitions: width, Shuffles: []*Shuffle{{1, &RDD{ID: 1, Partitions: width}, width}}}).Plan()
	w.step(job)

	shapes := statusShapes(width)
	for done := 0; !w.ended; done++ {
		if done == width*3/2 {
			w.step(sched.ExecutorLost{Executor: "executor-7"})
		}
		t := w.running[0]
		w.running = w.running[1:]
		r := &sched.TaskReport{Task: t.ID, Outcome: stage.Succeeded, RunTime: time.Second}
		if t.shuffle != 0 {
			shape := shapes[t.Partition%len(shapes)]
			shape.Map, shape.Attempt = t.Partition, t.ID
			status, err := mapout.ParseStatus(shape.Append(nil)) // a copy of its own, as off the wire
			if err != nil {
				tb.Fatal(err)
			}
			r.Sizes, r.Payload, r.Bytes = status, status, status.Bytes
		}
		w.step(r)
	}
	return w
}

// statusShapes makes statuses of the costliest form: some blocks are empty, and some are large. One partition is skewed.
func statusShapes(reducers int) []mapout.Status {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := make([]mapout.Status, 16)
	for i := range shapes {
		s := mapout.Status{Shuffle: 1, Reducers: reducers}
		var blocks []mapout.Block
		for r := range reducers {
			size := 1000 + random.Int64N(4000)
			switch n := random.IntN(100); {
			case r == reducers/2:
				size *= 1000
			case n < 10:
				continue
			case n == 10:
				size *= 100
			}
			blocks, s.Bytes = append(blocks, mapout.Block{Reduce: r, Size: size}), s.Bytes+size
		}
		s.SetBlocks(blocks)
		shapes[i] = s
	}
	return shapes
}

func (w *wide) step(ev sched.Event) {
	start := time.Now()
	actions := w.core.Step(0, ev)
	w.inCore += time.Since(start)
	for _, a := range actions {
		if err := w.perform(a); err != nil {
			w.tb.Fatal(err)
		}
	}
}

func (w *wide) perform(a sched.Action) error {
	switch a := a.(type) {
	case sched.StageStarted:
		if a.Plan.Shuffle != 0 {
			w.master.Register(a.Plan.Shuffle, a.Plan.Partitions(), a.Plan.Reducers)
		}
	case *sched.Launch:
		for _, t := range a.Tasks {
			w.running = append(w.running, wideTask{t, a.Plan.Shuffle})
			w.tasks++
		}
		if epoch, ok := w.fetched[a.Executor]; a.Plan.Shuffle == 0 && (!ok || epoch < a.Epoch) {
			w.fetched[a.Executor] = a.Epoch
			_, err := w.master.Fetch(w.tb.Context(), 1, 0)
			return err
		}
	case *sched.TaskEnded:
		if a.Accepted && a.Shuffle != 0 {
			return w.master.Add(a.Report.Payload.(*mapout.Status), w.places[a.Executor])
		}
	case sched.ForgetOutputs:
		w.master.Forget(a.Shuffle, a.Maps)
	case sched.JobEnded:
		w.ended = true
		return a.Err
	}
	return nil
}
