package standalone_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/master"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/worker"
	"github.com/iskra-go/iskra/internal/net/rpc"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

func TestAJobRunsAndLeavesOnlyLogs(t *testing.T) {
	c := newCluster(t, master.Options{})
	c.cold = true
	w := c.addWorker(2)
	app := c.mustStart()
	if s := c.statusOf(app); s.Executors != 1 || s.Cores != 2 || s.Memory != 512<<20 || app.Parallelism() != 2 {
		t.Errorf("by default the application has %+v and a parallelism of %d; want the whole worker", s, app.Parallelism())
	}
	app.newJob().run()
	check(t, iskra.Range(app.App, 5, 6, 1).Foreach(t.Context(), func(n int) error {
		_, err := fmt.Println("record", n)
		return err
	}))
	check(t, app.Close())

	eventually(t, "the cores are free and the files gone", func() bool { return c.coresUsed() == 0 && len(w.holds("*")) == 0 })
	if s := c.statusOf(app); s.State != standalone.AppFinished {
		t.Errorf("the application is %+v", s)
	}
	var log bytes.Buffer
	check(t, c.client().CopyLog(t.Context(), &log, standalone.Log{App: app.id(), Process: "1"}, true, nil))
	if log.String() != "record 5\n" {
		t.Errorf("the executor's log is %q", &log)
	}
}

func TestIPv6AndAnAdvertisedHost(t *testing.T) {
	if l, err := net.Listen("tcp", "[::1]:0"); err != nil {
		t.Skip("this machine has no IPv6 loopback")
	} else {
		l.Close()
	}
	c := newCluster(t, master.Options{Listen: "[::1]:0"})
	a := c.addWorker(1)
	b := c.startWorker(worker.Options{Dir: t.TempDir(), Cores: 1, Listen: "127.0.0.1:0", Advertise: "localhost"})
	if !strings.HasPrefix(a.Status().Address, "[::1]:") || !strings.HasPrefix(b.Status().Address, "localhost:") {
		t.Errorf("the workers are at %s and %s", a.Status().Address, b.Status().Address)
	}
	app := c.mustStart()
	app.newJob().runOn(2)
	if app.seen().remoteBytes == 0 {
		t.Error("no block crossed a socket")
	}
}

func TestTwoApplicationsShareAndOneShrinksToZero(t *testing.T) {
	c := newCluster(t, master.Options{})
	c.addWorker(2)
	c.addWorker(1)
	steady := c.mustStart("executor.instances", "1", "executor.cores", "1")
	varying := c.mustStart(elastic...)
	held := steady.newJob()
	finish := held.beginHeld(mapping, 1)

	j := varying.newJob()
	j.runOn(2)
	c.awaitExecutors(varying, 0)
	j.run()
	j.wantMaps(mapTasks)

	held.release(mapping)
	finish()
	if seen := varying.seen(); seen.fetchFailures+seen.lostTasks > 0 {
		t.Errorf("shrinking cost %+v", seen)
	}
}

func TestAnApplicationWaitsItsTurnAndCanBeKilled(t *testing.T) {
	c := newCluster(t, master.Options{})
	c.addWorker(1)
	first, second := c.mustStart(), c.mustStart()
	if s := c.statusOf(second); s.State != standalone.AppWaiting || !strings.Contains(s.Reason, "other applications") {
		t.Errorf("the second application is %+v", s)
	}
	finish := second.newJob().begin()
	check(t, c.client().Kill(t.Context(), first.id()))
	finish()
	if _, err := first.newJob().sums.Count(t.Context()); err == nil || !strings.Contains(err.Error(), "iskra kill") {
		t.Errorf("a job of the killed application gives %v", err)
	}
}

func TestADrainedWorkerCausesNoRerun(t *testing.T) {
	t.Run("with reducers about to fetch", func(t *testing.T) {
		c := newCluster(t, master.Options{})
		leaving, _ := c.addWorker(1), c.addWorker(1)
		app := c.mustStart(append(slices.Clone(elastic), "shuffle.retry-wait", "1h")...) // nobody may wait for the worker to return
		j := app.newJob()
		j.runOn(2)
		c.awaitExecutors(app, 0)

		// The drain begins with no executor to take anything, and ends while a reducer has the old locations.
		busy := c.mustStart("executor.instances", "1", "executor.cores", "1")
		if c.statusOf(busy).Processes[0].Worker != leaving.Status().ID {
			t.Fatal("the first worker did not get the first executor")
		}
		finish := j.beginHeld(reducing, 1)
		leaving.drain(t)
		j.release(reducing)
		finish()
		j.wantMaps(mapTasks)
		if files := leaving.holds("*"); len(files) > 0 || len(c.master.Status().Workers) != 1 {
			t.Errorf("the worker left %v behind, and the master lists %v", files, c.master.Status().Workers)
		}
	})
	t.Run("twice, with no executors", func(t *testing.T) {
		c := newCluster(t, master.Options{})
		first := c.addWorker(1)
		app := c.mustStart(elastic...)
		j := app.newJob()
		j.run()
		c.awaitExecutors(app, 0)
		second := c.addWorker(1)
		first.drain(t)
		c.addWorker(1)
		second.drain(t)
		j.run()
		j.wantMaps(mapTasks)
	})
	t.Run("with a running map and cached blocks", func(t *testing.T) {
		c := newCluster(t, master.Options{})
		leaving := c.addWorker(1)
		app := c.mustStart("executor.instances", "1")
		cached, j := app.newJob(), app.newJob()
		blocks := cached.mapped.Cache()
		_, err := blocks.Count(t.Context())
		check(t, err)
		finish := j.beginHeld(mapping, 1)

		c.addWorker(1)
		leaving.Drain()
		c.awaitExecutors(app, 2)
		j.release(mapping)
		leaving.drain(t)
		finish()
		if n, err := blocks.Count(t.Context()); n != records || err != nil {
			t.Errorf("Count() = %d, %v", n, err)
		}
		j.wantMaps(mapTasks)
		cached.wantMaps(mapTasks)
	})
}

func TestOneApplicationCannotTouchAnothersBlocks(t *testing.T) {
	c := newCluster(t, master.Options{})
	w := c.addWorker(2)
	victim, neighbour := c.mustStart("executor.cores", "1", "executor.instances", "1"), c.mustStart()
	j := victim.newJob()
	j.run()
	files := len(w.holds(victim.id() + "/1/shuffle-*"))

	text, err := os.ReadFile(filepath.Join(w.options.Dir, "apps", neighbour.id(), ".key"))
	check(t, err)
	key, err := secure.ParseKey(string(text))
	check(t, err)
	client := transfer.NewClient(transfer.ClientOptions{Dial: transfer.DialWith(key), Timeout: testTimeout, ConnectTimeout: testTimeout})
	defer client.Close()
	// Reads and removals find their directory in the same way.
	for _, holder := range []string{"1", "../" + victim.id() + "/1", filepath.Join(w.options.Dir, "apps", victim.id(), "1")} {
		err := shuffle.RemoveAt(t.Context(), client, ident.Location{Executor: ident.Executor(holder), Service: w.Status().Address}, 1)
		if holder != "1" && !errors.Is(err, transfer.ErrNotFound) {
			t.Errorf("naming the holder %q gives %v", holder, err)
		}
	}
	if left := len(w.holds(victim.id() + "/1/shuffle-*")); files == 0 || left != files {
		t.Errorf("%d of %d files are left", left, files)
	}
	node, err := rpc.NewNode(rpc.Options{Key: key})
	check(t, err)
	defer node.Close()
	if _, err := node.Dial(t.Context(), c.master.Addr()); !errors.Is(err, secure.ErrWrongKey) {
		t.Errorf("an application's key at the master gives %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	c := newCluster(t, master.Options{})
	c.addWorker(2)
	wrong := filepath.Join(t.TempDir(), "wrong")
	_, _, err := secure.ReadOrCreateSecret(wrong)
	check(t, err)
	gone := newCluster(t, master.Options{})
	check(t, gone.master.Close())

	for want, settings := range map[string][]string{
		"the secret in " + wrong + " is wrong":                                 {"secret-file", wrong},
		"cannot read the cluster's secret":                                     {"secret-file", wrong + "-missing"},
		"cannot reach the master at iskra://" + gone.master.Addr():             {"master", "iskra://" + gone.master.Addr()},
		"no worker can fit an executor with executor.cores=3":                  {"executor.cores", "3"},
		"executor.memory=1GiB: the largest offers 2 cores and 512MiB; ask for": {"executor.memory", "1g"},
		"setting driver.listen":                                                {"driver.listen", c.master.Addr()},
	} {
		if _, err := c.start(settings...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %v, Start gives %v; want %q", settings, err, want)
		}
	}
	_, err = c.client().Submit(t.Context(), standalone.Submission{Binary: wrong, Platform: "plan9/arm", Args: []string{"x"}})
	if want := "built for the platform plan9/arm and the workers run " + protocol.Platform; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("a foreign binary gives %v; want %q", err, want)
	}
	session, err := c.client().Connect(t.Context())
	check(t, err)
	if _, err := session.Tell(t.Context(), &protocol.Greeting{Version: protocol.Version + 1}); err == nil || !strings.Contains(err.Error(), "too new for this master") {
		t.Errorf("a newer protocol gives %v", err)
	}
	if len(c.master.Status().Applications) > 0 {
		t.Errorf("the master took %+v", c.master.Status().Applications)
	}
}

func TestAWorkerWaitsForItsMasterAndItsSecret(t *testing.T) {
	c := newCluster(t, master.Options{})
	check(t, c.master.Close())
	check(t, os.Rename(c.secretFile, c.secretFile+".late"))
	o := worker.Options{Master: c.target(), Dir: t.TempDir(), Cores: 1, Memory: 1 << 28}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := worker.Start(ctx, o); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("with no master and no secret, Start gives %v; want it to wait", err)
	}
	check(t, os.Rename(c.secretFile+".late", c.secretFile))
	w, err := worker.Start(t.Context(), o)
	check(t, err)
	defer w.Close()
	if _, err := worker.Start(t.Context(), o); err == nil || !strings.Contains(err.Error(), "another master or worker is using it") {
		t.Errorf("a second worker in the directory gives %v", err)
	}
	c.startMaster()
	eventually(t, "the worker joins", func() bool { return w.Status().Registered })

	o.Dir = t.TempDir()
	o.Master.SecretFile = c.secretFile + ".absent"
	if _, err := worker.Start(t.Context(), o); err == nil || !strings.Contains(err.Error(), "copy the master's secret file") {
		t.Errorf("with a master and no secret, Start gives %v", err)
	}
}

func TestAWorkerWaitsForAnAddressThatAnotherStillClaims(t *testing.T) {
	c := newCluster(t, master.Options{})
	o := worker.Options{Dir: t.TempDir(), Cores: 1}
	probe := c.startWorker(o)
	address := probe.Status().Address
	probe.drain(t)

	// This is what a host that lost power looks like: its connection is open and its port is free.
	ghost := c.client()
	session, err := ghost.Connect(t.Context())
	check(t, err)
	_, err = session.Tell(t.Context(), &protocol.Join{Worker: &protocol.Worker{Id: "ghost", Service: address, Cores: 1, Memory: 1 << 30}})
	check(t, err)
	w := c.launchWorker(o)
	eventually(t, "the worker has been turned away", func() bool { return w.log.has("ghost already advertises " + address) })
	check(t, ghost.Close())
	eventually(t, "the worker joins", func() bool { return w.Status().Registered })
}

func TestExecutorsGetTheMemoryOfUnequalWorkers(t *testing.T) {
	c := newCluster(t, master.Options{})
	want := []int64{64 << 20, 4 << 30}
	for _, memory := range want {
		c.startWorker(worker.Options{Dir: t.TempDir(), Cores: 1, Memory: memory})
	}
	app := c.mustStart()
	app.newJob().runOn(2)
	var got []int64
	for _, p := range c.statusOf(app).Processes {
		got = append(got, p.Memory)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the executors have %v bytes, want %v", got, want)
	}
}

// The only worker has no core for a successor, and no peer could take the cached blocks.
func TestALoneExecutorWorksOnAfterAbandoningATask(t *testing.T) {
	c := newCluster(t, master.Options{})
	c.addWorker(1)
	app := c.mustStart("task.kill-timeout", "10ms")
	j := app.newJob()
	cached := j.mapped.Cache()
	_, err := cached.Count(t.Context())
	check(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	spinning := filepath.Join(t.TempDir(), "spinning")
	done := make(chan error, 1)
	go func() {
		_, err := iskra.TryMap(iskra.Range(app.App, 0, 1, 1), func(int) (int, error) {
			if err := os.WriteFile(spinning, nil, 0o600); err != nil {
				return 0, err
			}
			select {}
		}).Count(ctx)
		done <- err
	}()
	eventually(t, "the task is stuck", func() bool {
		_, err := os.Stat(spinning)
		return err == nil
	})
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	if n, err := cached.Count(t.Context()); n != records || err != nil {
		t.Errorf("Count() = %d, %v", n, err)
	}
	j.wantMaps(mapTasks)

	// Once there is room, the blocks move and the executor goes.
	c.addWorker(1)
	eventually(t, "the first worker has a new executor", func() bool { return len(c.statusOf(app).Processes) == 3 })
	if n, err := cached.Count(t.Context()); n != records || err != nil {
		t.Errorf("Count() = %d, %v", n, err)
	}
	j.wantMaps(mapTasks)
}
