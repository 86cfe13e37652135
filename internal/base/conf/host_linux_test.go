package conf

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

// rootVariable has the test binary print the limit that it finds under that root.
// The paths of /proc and /sys are fixed, so each case needs a process and a root of its own.
const rootVariable = "CONF_TEST_ROOT"

func TestCgroupLimit(t *testing.T) {
	if root := os.Getenv(rootVariable); root != "" {
		if err := syscall.Chroot(root); err != nil {
			t.Skip(err)
		}
		fmt.Print(cgroupLimit(1000))
		syscall.Exit(0)
	}
	const (
		v2Mount = "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
		v1Mount = "31 20 0:27 /docker/x /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
	)
	for _, c := range []struct {
		name, want string
		files      map[string]string
	}{
		{"no cgroup", "1000", nil},
		{"an ancestor's limit in v2", "300", map[string]string{
			"proc/self/mountinfo": v2Mount, "proc/self/cgroup": "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "300\n",
		}},
		{"a container in v1", "200", map[string]string{
			"proc/self/mountinfo": v1Mount, "proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n",
		}},
		{"a limit above the host's memory", "1000", map[string]string{
			"proc/self/mountinfo": v2Mount, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "5000\n",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := cgroupLimitAmong(t, c.files); got != c.want {
				t.Errorf("cgroupLimit(1000) = %s, want %s", got, c.want)
			}
		})
	}
}

func cgroupLimitAmong(t *testing.T, files map[string]string) string {
	tree := fstest.MapFS{}
	for name, data := range files {
		tree[name] = &fstest.MapFile{Data: []byte(data)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^TestCgroupLimit$")
	child.Env = append(os.Environ(), rootVariable+"="+root)
	if os.Getuid() != 0 { // only root may change its root, so be root in a user namespace
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		}
	}
	out, err := child.CombinedOutput()
	if child.Process == nil || strings.Contains(string(out), "--- SKIP") {
		t.Skipf("needs root or user namespaces: %v %s", err, out)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimPrefix(string(out), "=== RUN   TestCgroupLimit\n")
}
