//go:build unix

package standalone_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/master"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/worker"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

// fillDisk leaves this process no room for a binary, or for a map output of these tests.
func fillDisk() error {
	return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 16 << 10, Max: 16 << 10})
}

// fullWorkerVariable makes the binary a worker with a full disk. Its arguments are the master's
// address and the secret file, and it runs until its input ends. The limit that stands for the
// disk is on a whole process, so this worker cannot share the test's.
const fullWorkerVariable = "ISKRA_TEST_FULL_WORKER_DIR"

func init() {
	dir := os.Getenv(fullWorkerVariable)
	if dir == "" {
		return
	}
	err := fillDisk()
	if err == nil {
		target := standalone.Target{Addr: os.Args[1], SecretFile: os.Args[2]}
		_, err = worker.Start(context.Background(), worker.Options{Master: target, Dir: dir, Cores: 1, Memory: 1 << 28})
	}
	if err == nil {
		_, err = os.Stdin.Read(make([]byte, 1))
	}
	fmt.Fprintln(os.Stderr, "the full worker has ended:", err)
	os.Exit(1)
}

// addFullWorker returns the worker's directory.
func (c *cluster) addFullWorker() string {
	dir := c.t.TempDir()
	before := len(c.master.Status().Workers)
	process := exec.CommandContext(c.t.Context(), ownPath(), c.master.Addr(), c.secretFile)
	process.Env = append(os.Environ(), fullWorkerVariable+"="+dir)
	process.Stderr = c.t.Output()
	_, err := process.StdinPipe()
	check(c.t, err)
	check(c.t, process.Start())
	c.t.Cleanup(func() { _ = process.Wait() }) // the test's end has killed it
	eventually(c.t, "the full worker joins", func() bool { return len(c.master.Status().Workers) > before })
	return dir
}

func TestOneFullWorkerDoesNotFailStart(t *testing.T) {
	c := newCluster(t, master.Options{Grace: time.Second}) // its clock ticks at a tenth of that
	c.cold = true                                          // so the sound worker is the slower
	c.addFullWorker()
	c.addWorker(1)
	app := c.mustStart("executor.max-failures", "1")
	app.newJob().run()
	eventually(t, "the full worker has been tried again", func() bool { return len(c.statusOf(app).Processes) > 2 })
}

func TestEveryWorkerIsFull(t *testing.T) {
	c := newCluster(t, master.Options{})
	dir := c.addFullWorker()
	app, err := c.start()
	if err == nil {
		_, err = app.newJob().sums.Count(t.Context())
	}
	for _, want := range []string{syscall.EFBIG.Error(), "free some space in " + dir} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v; want %q", err, want)
		}
	}
}

func TestFullDiskDoesNotFailTheJob(t *testing.T) {
	for name, test := range map[string]struct{ full, cores int }{
		"one of three workers":  {1, 1},
		"two executors on each": {1, 2},
		"two of three workers":  {2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, master.Options{})
			var full []string
			for i := range 3 {
				w := c.addWorker(test.cores)
				if i < test.full {
					full = append(full, w.options.Dir+string(filepath.Separator))
				}
			}
			app := c.mustStart("executor.cores", "1", "task.max-failures", "1")

			// Tasks on sound workers are held until each full executor has failed twice.
			const maps, each = 12, 5000
			j := app.newJob()
			j.hold(mapping)
			gate := checkpoint[int](j.dir, mapping)
			mapped := iskra.MapPartitions(iskra.Range(app.App, 0, maps*each, maps), func(t *iskra.Task, in iter.Seq[int], yield func(int) bool) error {
				here := func(dir string) bool { return strings.HasPrefix(apptest.Task(t).Env.Dir, dir) }
				if !slices.ContainsFunc(full, here) {
					return gate(t, in, yield)
				}
				err := fillDisk()
				in(yield)
				return err
			})
			var count int64
			done := make(chan error, 1)
			go func() {
				var err error
				count, err = mapped.Repartition(3).Count(t.Context())
				done <- err
			}()
			eventually(t, "the full disks have failed their tasks", func() bool {
				return len(done) > 0 || app.seen().failures >= 2*test.full*test.cores && j.started(mapping) > 0
			})
			j.release(mapping)
			if err := <-done; err != nil || count != maps*each {
				t.Errorf("Count() = %d, %v", count, err)
			}
		})
	}
}
