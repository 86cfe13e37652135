package conf

import (
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func hostMemory() int64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return cgroupLimit(int64(info.Totalram) * int64(info.Unit))
}

// cgroupLimit lowers limit to the least that this process's cgroup or any ancestor sets.
// It only reads: it is the library's root package, which we do not import, that sets GOMEMLIMIT.
func cgroupLimit(limit int64) int64 {
	cgroup, err := memlimit.FromCgroup()
	if err != nil || cgroup == 0 { // no cgroup, or no limit
		return limit
	}
	return int64(min(uint64(limit), cgroup))
}
