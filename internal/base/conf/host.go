package conf

import (
	"cmp"
	"sync"
)

// assumedMemory stands in where the system will not say how much it has.
const assumedMemory = 2 << 30

var cachedHostMemory = sync.OnceValue(hostMemory)

// HostMemory returns the bytes of memory that this process may use: the
// host's, or its cgroup's limit if that is lower.
func HostMemory() int64 { return cmp.Or(cachedHostMemory(), assumedMemory) }
