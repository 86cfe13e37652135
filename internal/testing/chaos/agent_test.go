//go:build linux

package chaos

import (
	"encoding/json"
	"iter"
	"net"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/internal/testing/apptest"
)

// This file is what runs in the executors.

// A moment is a point in a task at which it waits for the injector.
type moment struct {
	PID int
	Dir string
}

// An order is a fault that an executor does to its own sockets.
type order struct {
	Reset, Stall bool
	// Control includes the connections that the executor made, among them the one to the driver.
	Control bool
	// For is how long it lasts. A stall of no length is never lifted.
	For time.Duration
}

// momentsPerTask is how often exposed calls the injector: at the start, in the middle and at the end.
const momentsPerTask = 3

// exposed passes records on, and gives the injector at addr its moments.
func exposed[T any](addr string, r iskra.RDD[T]) iskra.RDD[T] {
	return iskra.MapPartitions(r, relay[T]{addr}.run)
}

type relay[T any] struct{ addr string }

func (r relay[T]) run(t *iskra.Task, in iter.Seq[T], yield func(T) bool) error {
	pause(r.addr, t)
	n := 0
	for v := range in {
		n++
		if n == 20 {
			pause(r.addr, t)
		}
		if !yield(v) {
			return nil
		}
	}
	pause(r.addr, t)
	return nil
}

func pause(addr string, t *iskra.Task) {
	conn, err := net.Dial("unix", addr)
	if err != nil {
		return // the run is over, and this task is a straggler
	}
	defer conn.Close()
	var o order
	if json.NewEncoder(conn).Encode(moment{os.Getpid(), apptest.Task(t).Env.Dir}) == nil && json.NewDecoder(conn).Decode(&o) == nil {
		o.obey()
	}
}

func (o order) obey() {
	switch {
	case o.Reset:
		o.reset()
		go func() {
			for end := time.Now().Add(o.For); time.Now().Before(end); time.Sleep(time.Millisecond) {
				o.reset()
			}
		}()
	case o.Stall:
		// A filter that accepts nothing makes a black hole of a socket, as a failed switch would.
		dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
		o.each(o.For > 0, func(fd int) { _ = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll) })
		if o.For > 0 {
			time.AfterFunc(o.For, func() {
				o.each(true, func(fd int) { _ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0) })
			})
		}
	}
}

// reset connects each socket to no address, which sends the peer a reset.
func (o order) reset() {
	o.each(false, func(fd int) {
		nowhere := unix.RawSockaddr{Family: unix.AF_UNSPEC}
		_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
	})
}

// each visits the TCP sockets of this process that the order concerns. They may close meanwhile.
func (o order) each(listeners bool, f func(fd int)) {
	var listening []int
	ports := make(map[int]int)
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		fd, _ := strconv.Atoi(e.Name())
		name, _ := unix.Getsockname(fd)
		local, ok := name.(*unix.SockaddrInet4)
		if !ok {
			continue
		}
		if accepts, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); accepts == 1 {
			listening = append(listening, local.Port)
			if !listeners {
				continue
			}
		}
		ports[fd] = local.Port
	}
	for fd, port := range ports {
		if o.Control || slices.Contains(listening, port) {
			f(fd)
		}
	}
}
