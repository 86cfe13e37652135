//go:build linux

package standalone_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
)

// These tests run the iskra command on four hosts that are network namespaces, with
// the test as the driver on the bridge between them. .ci/suites/cluster makes the
// hosts, inside a namespace of its own, and names the command in this variable.
const commandVariable = "ISKRA_TEST_CLUSTER"

const masterHost = 0 // and workers are on 1 to 3

type network struct {
	t       *testing.T
	command string
	dir     string
	format  string // of a host's address
	daemons [4]*exec.Cmd
}

// Silence is brief here, so that partitions need not last long.
const silence = 6 * time.Second

func newNetwork(t *testing.T, format string) *network {
	n := &network{t: t, command: os.Getenv(commandVariable), dir: t.TempDir(), format: format}
	if n.command == "" {
		t.Skip("this needs network namespaces; run .ci/suites/cluster")
	}
	t.Cleanup(func() {
		for host := range n.daemons {
			_ = n.signal(host, syscall.SIGKILL)
		}
	})
	for _, host := range []int{1, 2, 3, masterHost} { // the workers wait for the master and its secret
		n.start(host)
	}
	n.awaitWorkers(3)
	return n
}

const (
	ipv4 = "10.77.0.%d"
	ipv6 = "[fd77::%d]"
)

func (n *network) target() standalone.Target {
	return standalone.Target{Addr: fmt.Sprintf(n.format, 10+masterHost) + ":7077", SecretFile: filepath.Join(n.dir, "secret")}
}

func (n *network) on(host int, argv ...string) *exec.Cmd {
	cmd := exec.Command("ip", append([]string{"netns", "exec", fmt.Sprint("host", host)}, argv...)...)
	cmd.Env = append(os.Environ(), "ISKRA_MASTER=iskra://"+n.target().Addr, "ISKRA_SECRET_FILE="+n.target().SecretFile)
	cmd.Stderr = n.t.Output()
	return cmd
}

func (n *network) start(host int) {
	argv := []string{n.command, "worker", "--cores", "1", "--memory", "256MiB"}
	if host == masterHost {
		argv = []string{n.command, "master", "--listen", n.target().Addr, "--timeout", silence.String()}
	}
	n.daemons[host] = n.on(host, append(argv, "--dir", filepath.Join(n.dir, fmt.Sprint(host)))...)
	check(n.t, n.daemons[host].Start())
}

// signal returns how the daemon then exited.
func (n *network) signal(host int, s syscall.Signal) error {
	daemon := n.daemons[host]
	if daemon == nil {
		return nil
	}
	n.daemons[host] = nil
	check(n.t, daemon.Process.Signal(s))
	defer time.AfterFunc(testTimeout, func() { _ = daemon.Process.Kill() }).Stop()
	return daemon.Wait()
}

// partition cuts a host off until heal is called.
func (n *network) partition(host int) (heal func()) {
	check(n.t, n.on(host, "nft", `add table inet cut; add chain inet cut in { type filter hook input priority 0; }; add rule inet cut in iif != "lo" drop;`+
		`add chain inet cut out { type filter hook postrouting priority 0; }; add rule inet cut out oif != "lo" drop`).Run())
	n.t.Cleanup(func() { _ = n.on(host, "nft", "flush ruleset").Run() })
	return func() { check(n.t, n.on(host, "nft", "delete table inet cut").Run()) }
}

func (n *network) status() (s standalone.Status) {
	cmd := n.on(masterHost, n.command, "status", "--json")
	cmd.Stderr = nil
	if out, err := cmd.Output(); err == nil {
		check(n.t, json.Unmarshal(out, &s))
	}
	return s
}

func (n *network) awaitWorkers(want int) {
	n.t.Helper()
	eventually(n.t, fmt.Sprintf("%d workers are alive", want), func() bool {
		time.Sleep(100 * time.Millisecond) // each look costs a process
		workers := n.status().Workers
		return len(workers) == want && !slices.ContainsFunc(workers, func(w standalone.WorkerStatus) bool { return w.State != standalone.WorkerAlive })
	})
}

func (n *network) application(settings ...string) *application {
	app, err := startApplication(n.t, n.target(), append([]string{"executor.timeout", silence.String()}, settings...)...)
	check(n.t, err)
	return app
}

func TestNetworkKilledWorker(t *testing.T) {
	n := newNetwork(t, ipv4)
	app := n.application()
	j := app.newJob()
	finish := j.spread(3)
	_ = n.signal(2, syscall.SIGKILL)
	j.release(reducing)
	finish()
	if seen := app.seen(); seen.remoteBytes == 0 || seen.lostTasks == 0 || j.started(mapping) == mapTasks || j.started(mapping) >= 2*mapTasks {
		t.Errorf("%d maps ran, with %+v; want only the killed worker's again", j.started(mapping), seen)
	}
	eventually(t, "the worker's executor has died with it", func() bool {
		pids, err := exec.Command("ip", "netns", "pids", "host2").Output()
		return err == nil && len(pids) == 0
	})
}

func TestNetworkPartitionHeals(t *testing.T) {
	n := newNetwork(t, ipv4)
	app := n.application()

	// A partition that is shorter than the timeouts costs only time.
	j := app.newJob()
	finish := j.spread(3)
	heal := n.partition(1)
	j.release(reducing)
	time.Sleep(silence / 6)
	heal()
	finish()

	j = app.newJob()
	finish = j.spread(3)
	heal = n.partition(3)
	j.release(reducing)
	finish()
	n.awaitWorkers(2)
	heal()
	n.awaitWorkers(3)
	app.newJob().runOn(3)
}

func TestNetworkMasterRestarts(t *testing.T) {
	n := newNetwork(t, ipv6)
	app := n.application()
	j := app.newJob()
	finish := j.beginHeld(mapping, 3)
	_ = n.signal(masterHost, syscall.SIGKILL)
	j.release(mapping)
	finish()

	finish = j.beginHeld(reducing, 3)
	n.start(masterHost)
	n.awaitWorkers(3)
	j.release(reducing)
	finish()
	j.wantMaps(mapTasks)
	if s := n.status().Applications[0]; s.State != standalone.AppRunning || s.Cores != 3 || len(s.Processes) != 3 {
		t.Errorf("after the restart the application is %+v", s)
	}

	// The new master sees a worker through a crash, which costs its executor and none of its outputs.
	_ = n.signal(1, syscall.SIGKILL)
	n.start(1)
	app.newJob().runOn(3)
	j.run()
	j.wantMaps(mapTasks)
}

func TestNetworkTwoApplicationsAndADrain(t *testing.T) {
	n := newNetwork(t, ipv4)
	varying := n.application(elastic...)
	j := varying.newJob()
	j.runOn(3)
	eventually(t, "the application has no executors", func() bool { return n.status().Applications[0].Executors == 0 })

	other := n.application("executor.instances", "2").newJob()
	finish := other.spread(2)
	drained := slices.IndexFunc(n.status().Workers, func(w standalone.WorkerStatus) bool { return w.CoresUsed > 0 })
	host := int(n.status().Workers[drained].Host[len("10.77.0.1")] - '0')
	j.run()

	exited := make(chan error, 1)
	go func() { exited <- n.signal(host, syscall.SIGTERM) }()
	eventually(t, "the worker is draining", func() bool {
		return slices.ContainsFunc(n.status().Workers, func(w standalone.WorkerStatus) bool { return w.State == standalone.WorkerDraining })
	})
	other.release(reducing)
	finish()
	check(t, <-exited)
	other.run()
	other.wantMaps(mapTasks)

	eventually(t, "the other application has moved", func() bool { return n.status().Applications[1].Executors == 2 })
	check(t, n.on(masterHost, n.command, "kill", n.status().Applications[1].ID).Run())
	j.run()
	j.wantMaps(mapTasks)
}

func TestNetworkSubmitBuildsAndRunsTheExample(t *testing.T) {
	n := newNetwork(t, ipv4)
	input := filepath.Join(n.dir, "input.txt")
	check(t, os.WriteFile(input, []byte(strings.Repeat("spark iskra iskra\n", 1000)), 0o600))
	for _, mode := range []string{"client", "cluster"} {
		out, err := n.on(masterHost, n.command, "submit", "--deploy-mode", mode, "../../../../examples/wordcount", "--", input).Output()
		if got := strings.Join(strings.Fields(string(out)), " "); err != nil || !strings.Contains(got, "2000 iskra 1000 spark") {
			t.Errorf("in %s mode the example printed %q, %v", mode, out, err)
		}
	}
}
