//go:build unix

package e2e

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
)

// benchmarkApps gives f an App of each master. Nothing subscribes to its events.
func benchmarkApps(b *testing.B, f func(*testing.B, *iskra.App)) {
	for _, master := range []string{local, "local-cluster[2,1,3072]"} {
		b.Run(master, func(b *testing.B) {
			app, err := iskra.Start(b.Context(), iskra.WithMaster(master))
			if err != nil {
				b.Fatal(err)
			}
			before := cpuTime()
			f(b, app)
			if err := app.Close(); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(cpuTime()-before)/float64(b.N), "cpu-ns/op")
		})
	}
}

// cpuTime is that of this process and of its children that have ended.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
	}
	return total
}

func Benchmark100000EmptyTasks(b *testing.B) {
	const tasks = 100_000
	benchmarkApps(b, func(b *testing.B, app *iskra.App) {
		for b.Loop() {
			if n, err := iskra.Range(app, 0, tasks, tasks).Count(b.Context()); n != tasks || err != nil {
				b.Fatal(n, err)
			}
		}
	})
}

func BenchmarkTwoStageJob(b *testing.B) {
	benchmarkApps(b, func(b *testing.B, app *iskra.App) {
		for b.Loop() {
			pairs := iskra.MapToPair(iskra.Range(app, 0, 100, 2), func(i int) (int, int) { return i % 10, i })
			if n, err := iskra.ReduceByKey(pairs, func(a, b int) int { return a + b }).Count(b.Context()); n != 10 || err != nil {
				b.Fatal(n, err)
			}
		}
	})
}

func BenchmarkStartRunClose(b *testing.B) {
	for _, master := range []string{local, cluster} {
		b.Run(master, func(b *testing.B) {
			for b.Loop() {
				app, err := iskra.Start(b.Context(), iskra.WithMaster(master))
				if err != nil {
					b.Fatal(err)
				}
				n, err := iskra.Range(app, 0, 100, 2).Count(b.Context())
				if closeErr := app.Close(); n != 100 || err != nil || closeErr != nil {
					b.Fatal(n, err, closeErr)
				}
			}
		})
	}
}

// BenchmarkRecovery times a job from a fault between its stages to its end. Its tasks do next to
// nothing, so that time is what the fault costs beyond the lost work. It fails over budget.
func BenchmarkRecovery(b *testing.B) {
	const maps, timeout = 8, 2 * time.Second
	for _, c := range []struct {
		name   string
		budget time.Duration
		fault  func(r *rig, reducer int)
	}{
		{"killed", time.Second, func(r *rig, pid int) { r.signal(pid, syscall.SIGKILL) }},
		{"frozen", timeout + 3*time.Second, func(r *rig, pid int) { r.signal(pid, syscall.SIGSTOP) }},
		{"damaged", time.Second, func(r *rig, _ int) { r.damageOutput(3) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var total time.Duration
			reruns := 0
			for b.Loop() {
				r := start(b, cluster, "executor.timeout", timeout.String(), "shuffle.retry-wait", "5s")
				board := r.board
				mapped := before(iskra.Range(r.app, 0, records, maps), func(t *iskra.Task) { board.meet(t, "map", 2) })
				job := inBackground(r.ctx, before(byKey(mapped, itself), func(t *iskra.Task) { board.meet(t, "reduce", 3) }).Collect)

				reducer, began := r.waitFor("reduce", 2), time.Now()
				c.fault(r, reducer)
				board.tick("reduce")
				r.wantEachOnce(records, job)

				took, rerun := time.Since(began), board.count("map")-maps
				if took > c.budget || c.name == "damaged" && rerun != 1 {
					b.Errorf("took %v and reran %d maps", took, rerun)
				}
				total, reruns = total+took, reruns+rerun
				if err := r.app.Close(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(total)/float64(b.N), "ns/op")
			b.ReportMetric(float64(reruns)/float64(b.N), "maps-rerun/op")
		})
	}
}

// damageOutput flips one bit in the middle of a map's data file.
func (r *rig) damageOutput(mapIndex int) {
	path := r.output(mapIndex)
	data, err := os.ReadFile(path)
	if err == nil {
		data[len(data)/2] ^= 1
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		r.Fatal(err)
	}
}
