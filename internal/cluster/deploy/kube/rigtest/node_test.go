package rigtest

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// The test plays an autoscaler that announces nothing: it gives the node the label that the pods wait for.
func TestLateNode(t *testing.T) {
	t.Parallel()
	for _, role := range []string{"driver", "executor"} {
		t.Run(role, func(t *testing.T) {
			n := newNamespace(t)
			n.open("map")
			flags := n.template(fmt.Sprintf("spec: {nodeSelector: {%s: ready}}", n.name))
			if role == "executor" {
				flags = append(flags, "-c", "kubernetes.driver-pod-template="+n.file("spec: {}"))
			}
			r := n.job("sum", flags...)
			n.await("the report", func() bool { return strings.Contains(r.stderr.String(), "Unschedulable") })
			time.Sleep(33 * time.Second) // longer than any other obstacle may last
			n.kubectl("", "label", "nodes", "--all", n.name+"=ready")
			defer n.kubectl("", "label", "nodes", "--all", n.name+"-")
			if got := r.expect(0); got != sum {
				t.Errorf("got %q, want %q", got, sum)
			}
		})
	}
}

func TestDiskLimit(t *testing.T) {
	t.Parallel()
	const small = "spec: {volumes: [{name: iskra-scratch, emptyDir: {sizeLimit: 100Mi}}]}"
	// An executor with a long task is killed, and one with short tasks drains and exits as if all were well.
	for _, tasks := range []string{"long", "short"} {
		t.Run(tasks, func(t *testing.T) {
			n := newNamespace(t)
			r := n.job("fill-"+tasks, append(n.template(small), "-c", "executor.instances=1", "-c", "executor.max-failures=1")...)
			r.expect(1, "executor.max-failures", `exceeds the limit "100Mi"`, "raise the pod template's sizeLimit")
		})
	}
	t.Run("Driver", func(t *testing.T) {
		n := newNamespace(t)
		r := n.job("fill-driver", append(n.template(small), "-c", "executor.instances=1")...)
		// The kubelet may report the eviction before the container's status, and may not wait for the program.
		r.expect(anyFailure, `exceeds the limit "100Mi"`, "raise the pod template's sizeLimit")
	})
}

func TestDriverCollectsWithinItsPod(t *testing.T) {
	if got := newNamespace(t).job("churn-driver", "-c", "kubernetes.driver-memory=256m", "-c", "executor.instances=1").expect(0); got != "150\n" {
		t.Errorf("got %q", got)
	}
}

// burstLines takes a log just past 10 MiB, so that it is rotated between two bursts.
// The kubelet itself can skip lines that are written during a rotation.
const burstLines = 10_100

// awaitRotation lets the program's next burst of output begin once the kubelet has rotated this one away.
func (n *namespace) awaitRotation(burst int) {
	n.Helper()
	gate := fmt.Sprint("burst", burst)
	n.awaitArrivals(gate, 1)
	id := n.pods("driver")[0]
	n.await("the log's rotation", func() bool {
		return !strings.Contains(n.kubectl("", "logs", id, "--limit-bytes=4000"), fmt.Sprintf("%d %01000d\n", burst, 0))
	})
}

func TestLogRotation(t *testing.T) {
	t.Parallel()
	var all strings.Builder
	for burst := range 3 {
		for line := range burstLines {
			fmt.Fprintf(&all, "%d %01000d\n", burst, line)
		}
	}
	all.WriteString("end\n")

	t.Run("Followed", func(t *testing.T) {
		n := newNamespace(t)
		r := n.job("chatter", "-c", "executor.instances=1")
		for burst := range 3 {
			n.awaitRotation(burst)
			last := fmt.Sprintf("%d %01000d\n", burst, burstLines-1)
			n.await("the burst's last line", func() bool { return strings.HasSuffix(r.stdout.String(), last) })
			n.open(fmt.Sprint("burst", burst))
		}
		if got := r.expect(0); got != all.String() || strings.Contains(r.stderr.String(), "missing") {
			t.Errorf("got %d bytes, want %d and no warning", len(got), all.Len())
		}
		// By now only the last file can be had.
		late := exec.Command(binary("iskra"), "logs", "--master", "k8s://", "--namespace", n.name, "--kubeconfig", n.kubeconfig, n.pods("driver")[0])
		said, err := late.CombinedOutput()
		if err != nil || !strings.Contains(string(said), "end\niskra: ") || !strings.Contains(string(said), "are missing here") {
			t.Errorf("logs printed %.500q, %v", said, err)
		}
	})
	t.Run("SlowReader", func(t *testing.T) {
		n := newNamespace(t)
		r := n.job("chatter", "-c", "executor.instances=1")
		func() {
			r.stdout.stopped.Lock()
			defer r.stdout.stopped.Unlock()
			for burst := range 3 {
				n.awaitRotation(burst)
				n.open(fmt.Sprint("burst", burst))
			}
		}()
		if got := r.expect(0); got != all.String() {
			t.Errorf("got %d bytes, want %d", len(got), all.Len())
		}
	})
}
