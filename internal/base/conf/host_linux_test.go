package conf

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		1000: {},
		300:  {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "300\n"},
		200:  {"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/x\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "200\n"},
	} {
		root := fstest.MapFS{}
		for name, data := range files {
			root[name] = &fstest.MapFile{Data: []byte(data)}
		}
		if got := cgroupLimit(root, 1000); got != want {
			t.Errorf("cgroupLimit(%v) = %d, want %d", files, got, want)
		}
	}
}
