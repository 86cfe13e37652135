//go:build linux

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A fault is injected at a moment, and reports whether it found a target.
type fault func(s *injector, caller *executor) bool

const (
	fullDisk   = "full disk"
	stall      = "stall"
	reset      = "reset"
	flipOutput = "flip map output"
)

var faults = map[string]fault{
	"SIGKILL": func(s *injector, _ *executor) bool { return s.signal(syscall.SIGKILL) != nil },
	"SIGTERM": func(s *injector, _ *executor) bool { return s.signal(syscall.SIGTERM) != nil },
	"SIGSTOP": func(s *injector, _ *executor) bool { return s.signal(syscall.SIGSTOP) != nil },
	"SIGSTOP, SIGCONT": func(s *injector, _ *executor) bool {
		e := s.signal(syscall.SIGSTOP)
		if e != nil {
			s.after(s.duration(2*executorTimeout), func() { _ = e.process.Signal(syscall.SIGCONT) }) // the driver may have killed it
		}
		return e != nil
	},
	"delete":   func(s *injector, _ *executor) bool { return s.damage("*", 3, os.Remove) },
	"cut":      func(s *injector, _ *executor) bool { return s.damage("*", 3, s.cut) },
	"flip":     func(s *injector, _ *executor) bool { return s.damage("*", 3, s.flip) },
	flipOutput: func(s *injector, _ *executor) bool { return s.damage("*.data", 3, s.flip) },
	"wipe":     func(s *injector, _ *executor) bool { return s.damage("*", 1000, os.Remove) },
	fullDisk: func(s *injector, e *executor) bool {
		limit := func(size uint64) error {
			return unix.Prlimit(e.process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil)
		}
		// Space is freed when one task or several have had time to fail, or only after the job.
		s.undo = append(s.undo, undo{s.moments + []int{4, 12, 1 << 30}[s.rnd.IntN(3)], func() {
			if e.alive() {
				_ = limit(unix.RLIM_INFINITY)
			}
		}})
		return e.alive() && limit(s.rnd.Uint64N(2000)) == nil
	},
	reset: func(s *injector, _ *executor) bool {
		s.order = order{Reset: true, For: s.duration(300 * time.Millisecond)}
		return true
	},
	"reset with control": func(s *injector, _ *executor) bool { s.order = order{Reset: true, Control: true}; return true },
	stall:                func(s *injector, _ *executor) bool { s.order = order{Stall: true, For: s.stallTime()}; return true },
	"stall with control": func(s *injector, _ *executor) bool {
		s.order = order{Stall: true, Control: true, For: s.stallTime()}
		return true
	},
}

// injector counts the moments of a run's tasks, and injects faults at those that the seed has chosen.
// It touches only the executors that have called it, and their files.
type injector struct {
	t        *testing.T
	listener net.Listener
	running  sync.WaitGroup
	over     chan struct{}

	mu        sync.Mutex
	rnd       *rand.Rand
	plan      []plannedFault
	moments   int
	executors map[string]*executor // by directory
	order     order                // for the present caller
	undo      []undo
	injected  []string
}

type plannedFault struct {
	at    int
	fault string
}

type undo struct {
	at int
	do func()
}

type executor struct {
	// process holds a pidfd, so a signal cannot reach another process that was given the number.
	process *os.Process
	dir     string
}

func (e *executor) alive() bool { return e.process.Signal(syscall.Signal(0)) == nil }

func newInjector(t *testing.T, rnd *rand.Rand) *injector {
	l, err := net.Listen("unix", fmt.Sprintf("@iskra-chaos-%x", rand.Uint64()))
	if err != nil {
		t.Fatal(err)
	}
	s := &injector{t: t, listener: l, rnd: rnd, over: make(chan struct{}), executors: make(map[string]*executor)}
	s.running.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			s.running.Go(func() { s.answer(conn) })
		}
	})
	t.Cleanup(func() {
		l.Close()
		close(s.over)
		s.running.Wait()
		for _, e := range s.executors {
			_ = e.process.Release()
		}
	})
	return s
}

func (s *injector) addr() string { return s.listener.Addr().String() }

// schedule picks up to most faults within the first moments.
func (s *injector) schedule(from []string, most, moments int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 1 + s.rnd.IntN(most) {
		s.plan = append(s.plan, plannedFault{1 + s.rnd.IntN(moments), from[s.rnd.IntN(len(from))]})
	}
	slices.SortStableFunc(s.plan, func(a, b plannedFault) int { return a.at - b.at })
}

// stop cancels the remaining faults, frees the disks, and lists those that were injected.
func (s *injector) stop() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.undo {
		u.do()
	}
	s.plan, s.undo = nil, nil
	return s.injected
}

func (s *injector) answer(conn net.Conn) {
	defer conn.Close()
	var m moment
	if json.NewDecoder(conn).Decode(&m) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.executors[m.Dir] == nil {
		p, err := os.FindProcess(m.PID)
		if err != nil {
			return
		}
		s.executors[m.Dir] = &executor{p, m.Dir}
	}
	s.moments++
	s.order = order{}
	s.undo = slices.DeleteFunc(s.undo, func(u undo) bool {
		if u.at <= s.moments {
			u.do()
		}
		return u.at <= s.moments
	})
	// A fault that finds no target waits for the next moment.
	if len(s.plan) > 0 && s.plan[0].at <= s.moments && faults[s.plan[0].fault](s, s.executors[m.Dir]) {
		s.t.Logf("moment %d, called by %s: %s %+v", s.moments, filepath.Base(m.Dir), s.plan[0].fault, s.order)
		s.injected = append(s.injected, s.plan[0].fault)
		s.plan = s.plan[1:]
	}
	_ = json.NewEncoder(conn).Encode(s.order) // the caller may just have been killed
}

func (s *injector) duration(most time.Duration) time.Duration {
	return time.Duration(1 + s.rnd.Int64N(int64(most)))
}

func (s *injector) stallTime() time.Duration {
	return time.Duration(s.rnd.IntN(2)) * s.duration(2*executorTimeout)
}

func (s *injector) after(d time.Duration, f func()) {
	s.running.Go(func() {
		select {
		case <-time.After(d):
			f()
		case <-s.over:
		}
	})
}

// living lists the executors that still run, in random order.
func (s *injector) living() (all []*executor) {
	for _, dir := range slices.Sorted(maps.Keys(s.executors)) {
		if e := s.executors[dir]; e.alive() {
			all = append(all, e)
		}
	}
	s.rnd.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func (s *injector) signal(sig syscall.Signal) *executor {
	for _, e := range s.living() {
		if e.process.Signal(sig) == nil {
			s.t.Logf("%v: %s", sig, filepath.Base(e.dir))
			return e
		}
	}
	return nil
}

// damage harms up to most of one executor's files: map outputs, spills, blocks or broadcasts.
func (s *injector) damage(pattern string, most int, harm func(path string) error) bool {
	for _, e := range s.living() {
		paths, _ := filepath.Glob(filepath.Join(e.dir, pattern))
		s.rnd.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
		var harmed []string
		for _, path := range paths[:min(len(paths), 1+s.rnd.IntN(most))] {
			if harm(path) == nil {
				harmed = append(harmed, filepath.Base(path))
			}
		}
		if len(harmed) > 0 {
			s.t.Logf("%s: %v", filepath.Base(e.dir), harmed)
			return true
		}
	}
	return false
}

// somewhere picks an offset in a file.
func (s *injector) somewhere(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return 0, errors.Join(err, errors.New("nothing to damage"))
	}
	return s.rnd.Int64N(info.Size()), nil
}

func (s *injector) cut(path string) error {
	at, err := s.somewhere(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, at)
}

func (s *injector) flip(path string) error {
	at, err := s.somewhere(path)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	b := make([]byte, 1)
	if _, err = f.ReadAt(b, at); err == nil {
		b[0] ^= 1 << s.rnd.IntN(8)
		_, err = f.WriteAt(b, at)
	}
	return err
}
