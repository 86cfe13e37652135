// Package rigtest tests Kubernetes on a real cluster, through the iskra command and kubectl alone.
// .ci/suites/kubernetes starts the cluster, loads the image and builds the programs.
package rigtest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	image       = "localhost/iskra:test"
	testTimeout = 3 * time.Minute
)

func binary(name string) string { return filepath.Join(os.Getenv("RIG_BIN"), name) }

// A namespace is one test's own, and admits only pods of the restricted Pod Security level.
// kubectl acts in it as the cluster's administrator, and iskra as its user.
type namespace struct {
	*testing.T
	name       string
	url        string
	kubeconfig string // the user's

	mu      sync.Mutex
	gates   map[string]chan struct{}
	arrived map[string]int
}

func bareNamespace(t *testing.T) *namespace {
	if os.Getenv("ISKRA_TEST_KUBERNETES") == "" {
		t.Skip("needs a cluster: run .ci/suites/kubernetes")
	}
	t.Parallel()
	n := &namespace{T: t, gates: map[string]chan struct{}{}, arrived: map[string]int{}}
	n.name = strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(t.Name(), "Test"), "/", "-")) + fmt.Sprint("-", os.Getpid())
	n.kubectl("", "create", "namespace", n.name)
	t.Cleanup(func() { n.kubectl("", "delete", "namespace", n.name, "--wait=false") })
	n.kubectl("", "label", "namespace", n.name, "pod-security.kubernetes.io/enforce=restricted")
	n.addUser()
	n.await("the namespace to be ready", func() bool {
		return strings.Count(n.kubectl("", "get", "serviceaccount/default", "configmap/kube-root-ca.crt", "--ignore-not-found", "-o", "name"), "\n") == 2
	})
	n.url = n.serve(n)
	return n
}

// serve returns a URL at which pods reach the handler.
func (n *namespace) serve(h http.Handler) string {
	l, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("RIG_HOST_IP"), "0"))
	if err != nil {
		n.Fatal(err)
	}
	server := &http.Server{Handler: h}
	go func() { _ = server.Serve(l) }()
	n.Cleanup(func() { server.Close() })
	return "http://" + l.Addr().String()
}

func newNamespace(t *testing.T) *namespace {
	n := bareNamespace(t)
	n.kubectl(n.command("", binary("iskra"), "kubernetes", "setup"), "apply", "-f", "-")
	return n
}

func (n *namespace) gate(name string) chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.gates[name] == nil {
		n.gates[name] = make(chan struct{})
	}
	return n.gates[name]
}

func (n *namespace) open(gate string) { close(n.gate(gate)) }

func (n *namespace) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	n.arrived[r.URL.Path[1:]]++
	n.mu.Unlock()
	select {
	case <-n.gate(r.URL.Path[1:]):
	case <-r.Context().Done():
	}
}

func (n *namespace) arrivals(gate string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.arrived[gate]
}

func (n *namespace) awaitArrivals(gate string, count int) {
	n.Helper()
	n.await(fmt.Sprintf("%d arrivals at gate %s", count, gate), func() bool { return n.arrivals(gate) >= count })
}

func (n *namespace) await(what string, done func() bool) {
	n.Helper()
	for deadline := time.Now().Add(testTimeout); !done(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.Fatalf("gave up waiting for %s\n%s", what, n.kubectl("", "get", "pods,secrets,events"))
		}
	}
}

func (n *namespace) command(stdin string, argv ...string) string {
	n.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		n.Fatalf("%v: %v\n%s", argv, err, &stderr)
	}
	return string(out)
}

func (n *namespace) kubectl(stdin string, args ...string) string {
	n.Helper()
	return n.command(stdin, append([]string{"kubectl", "--namespace", n.name}, args...)...)
}

func (n *namespace) iskra(verb string, args ...string) string {
	n.Helper()
	return n.command("", append([]string{binary("iskra"), verb, "--master", "k8s://", "--namespace", n.name, "--kubeconfig", n.kubeconfig}, args...)...)
}

func (n *namespace) pods(role string) []string {
	return strings.Fields(n.kubectl("", "get", "pods", "-l", "iskra-role="+role, "-o", "jsonpath={.items[*].metadata.name}"))
}

func (n *namespace) awaitExecutors(count int) {
	n.Helper()
	n.await(fmt.Sprint(count, " executor pods"), func() bool { return len(n.pods("executor")) == count })
}

func (n *namespace) secrets() string {
	return n.kubectl("", "get", "secrets", "-l", "iskra-app", "-o", "name")
}

func (n *namespace) leftovers() string {
	return n.kubectl("", "get", "pods,secrets", "-l", "iskra-app,iskra-role!=driver", "-o", "name")
}

func (n *namespace) file(text string) string {
	path := filepath.Join(n.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		n.Fatal(err)
	}
	return path
}

// A run is an iskra submit in progress.
type run struct {
	*namespace
	cmd            *exec.Cmd
	stdout, stderr output
}

// An output may be read while the command writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
	// stopped, while it is locked, makes the output a reader that has fallen behind.
	stopped sync.Mutex
}

func (o *output) Write(p []byte) (int, error) {
	o.stopped.Lock()
	defer o.stopped.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (n *namespace) submit(flags []string, program string, args ...string) *run {
	n.Helper()
	ctx, cancel := context.WithTimeout(n.Context(), 2*testTimeout)
	r := &run{namespace: n, cmd: exec.CommandContext(ctx, binary("iskra"), slices.Concat(
		[]string{"submit", "--master", "k8s://", "--namespace", n.name, "--kubeconfig", n.kubeconfig, "--image", image},
		[]string{"-c", "kubernetes.cpu-request=10m", "-c", "executor.memory=256m"},
		flags, []string{program, "--"}, args)...)}
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	if err := r.cmd.Start(); err != nil {
		n.Fatal(err)
	}
	n.Cleanup(func() {
		cancel()
		_ = r.cmd.Wait()
		n.Logf("stdout:\n%.2000s\nstderr:\n%s", &r.stdout, &r.stderr)
	})
	return r
}

func (n *namespace) job(scenario string, flags ...string) *run {
	n.Helper()
	return n.submit(flags, binary("job"), scenario, n.url, "$(POD_IP)", "a b")
}

// template returns the flags that make this the pod template.
func (n *namespace) template(manifest string) []string {
	return []string{"-c", "kubernetes.pod-template=" + n.file(manifest)}
}

// anyFailure stands for every status but 0.
const anyFailure = -1

// expect waits for the command to end with this status and these words in its stderr, and for nothing to be left.
func (r *run) expect(status int, words ...string) (stdout string) {
	r.Helper()
	_ = r.cmd.Wait()
	if got := r.cmd.ProcessState.ExitCode(); got != status && (status != anyFailure || got == 0) {
		r.Errorf("exit status %d, want %d", got, status)
	}
	for _, w := range words {
		if !strings.Contains(r.stderr.String(), w) {
			r.Errorf("stderr does not say %q", w)
		}
	}
	if left := r.leftovers(); left != "" {
		r.Errorf("the application left behind:\n%s", left)
	}
	return r.stdout.String()
}
