package conf

import (
	"fmt"
	"net"
	"runtime"
	"strconv"
	"strings"
)

// MasterKind says who provides the executors.
type MasterKind int

const (
	// Local has one executor, in the driver's process.
	Local MasterKind = iota
	// LocalCluster has executors that are children of the driver.
	LocalCluster
	// Standalone gets executors from an iskra master.
	Standalone
	// Kubernetes gets executor pods through iskra submit.
	Kubernetes
)

// DefaultMasterPort is the port of an iskra:// URL that gives none.
const DefaultMasterPort = "7077"

// Limits that only a mistake would pass, such as arguments in the wrong order.
const (
	maxLocalCores     = 1 << 16
	maxLocalExecutors = 256
)

// Master is the parsed setting master.
type Master struct {
	Kind MasterKind
	// Executors and Cores (of each executor) are set for Local and LocalCluster.
	Executors, Cores int
	// Memory is the bytes of each executor of a LocalCluster.
	Memory int64
	// Addr is the host:port of a Standalone master, or whatever follows k8s://.
	Addr string
}

// IsLocal reports whether all executors are on the driver's host.
func (m Master) IsLocal() bool { return m.Kind == Local || m.Kind == LocalCluster }

// String returns a URL that parses to m.
func (m Master) String() string {
	switch m.Kind {
	case LocalCluster:
		return fmt.Sprintf("local-cluster[%d,%d,%d]", m.Executors, m.Cores, m.Memory>>20)
	case Standalone:
		return "iskra://" + m.Addr
	case Kubernetes:
		return "k8s://" + m.Addr
	default:
		return fmt.Sprintf("local[%d]", m.Cores)
	}
}

// ParseMaster reads a master URL.
func ParseMaster(url string) (Master, error) {
	url = strings.TrimSpace(url)
	if addr, ok := strings.CutPrefix(url, "iskra://"); ok {
		return parseStandalone(url, strings.TrimSuffix(addr, "/"))
	}
	if addr, ok := strings.CutPrefix(url, "k8s://"); ok {
		return Master{Kind: Kubernetes, Addr: addr}, nil
	}
	switch url {
	case "local":
		return Master{Kind: Local, Executors: 1, Cores: 1}, nil
	case "local[*]":
		return Master{Kind: Local, Executors: 1, Cores: runtime.GOMAXPROCS(0)}, nil
	}
	if args, ok := strings.CutPrefix(url, "local["); ok {
		n := numbers(args)
		if len(n) != 1 || n[0] > maxLocalCores {
			return Master{}, fmt.Errorf("%q has no valid number of cores; write local[N] with N from 1 to %d, or local[*] for all", url, maxLocalCores)
		}
		return Master{Kind: Local, Executors: 1, Cores: n[0]}, nil
	}
	if args, ok := strings.CutPrefix(url, "local-cluster"); ok {
		args, bracketed := strings.CutPrefix(args, "[")
		n := numbers(args)
		if !bracketed || len(n) != 3 || n[0] > maxLocalExecutors || n[1] > maxLocalCores || int64(n[2])<<20 < MinExecutorMemory {
			return Master{}, fmt.Errorf("%q is not a valid cluster; write local-cluster[executors,cores,MiB], such as local-cluster[2,1,512], with 1 to %d executors of %d MiB or more",
				url, maxLocalExecutors, MinExecutorMemory>>20)
		}
		return Master{Kind: LocalCluster, Executors: n[0], Cores: n[1], Memory: int64(n[2]) << 20}, nil
	}
	return Master{}, fmt.Errorf("%q is not a master; write local, local[N], local[*], local-cluster[executors,cores,MiB] or iskra://host:port", url)
}

// numbers reads the positive numbers of "1,2,3]", and returns nil for anything else.
func numbers(s string) []int {
	s, ok := strings.CutSuffix(s, "]")
	if !ok {
		return nil
	}
	var all []int
	for field := range strings.SplitSeq(s, ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(field), 10, 32)
		if err != nil || n < 1 {
			return nil
		}
		all = append(all, int(n))
	}
	return all
}

func parseStandalone(url, addr string) (Master, error) {
	if !strings.Contains(addr, ":") || strings.HasSuffix(addr, "]") {
		addr += ":" + DefaultMasterPort
	}
	h, port, err := net.SplitHostPort(addr)
	if n, _ := strconv.Atoi(port); err != nil || h == "" || n < 1 || n > 65535 || strings.ContainsAny(h, "/,@ ") {
		return Master{}, fmt.Errorf("%q has no valid address; write iskra://host:port, with an IPv6 address in brackets", url)
	}
	return Master{Kind: Standalone, Addr: addr}, nil
}
