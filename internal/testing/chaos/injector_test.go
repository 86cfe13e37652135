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

// A fault strikes at a moment, and reports whether it found anything to strike.
type fault func(s *saboteur, caller *executor) bool

const (
	fullDisk   = "full disk"
	stall      = "stall"
	reset      = "reset"
	flipOutput = "flip map output"
)

var faults = map[string]fault{
	"SIGKILL": func(s *saboteur, _ *executor) bool { return s.signal(syscall.SIGKILL) != nil },
	"SIGTERM": func(s *saboteur, _ *executor) bool { return s.signal(syscall.SIGTERM) != nil },
	"SIGSTOP": func(s *saboteur, _ *executor) bool { return s.signal(syscall.SIGSTOP) != nil },
	"SIGSTOP, SIGCONT": func(s *saboteur, _ *executor) bool {
		e := s.signal(syscall.SIGSTOP)
		if e != nil {
			s.after(s.duration(2*executorTimeout), func() { _ = e.process.Signal(syscall.SIGCONT) }) // the driver may have killed it
		}
		return e != nil
	},
	"delete":   func(s *saboteur, _ *executor) bool { return s.damage("*", 3, os.Remove) },
	"cut":      func(s *saboteur, _ *executor) bool { return s.damage("*", 3, s.cut) },
	"flip":     func(s *saboteur, _ *executor) bool { return s.damage("*", 3, s.flip) },
	flipOutput: func(s *saboteur, _ *executor) bool { return s.damage("*.data", 3, s.flip) },
	"wipe":     func(s *saboteur, _ *executor) bool { return s.damage("*", 1000, os.Remove) },
	fullDisk: func(s *saboteur, e *executor) bool {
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
	reset: func(s *saboteur, _ *executor) bool {
		s.order = order{Reset: true, For: s.duration(300 * time.Millisecond)}
		return true
	},
	"reset with control": func(s *saboteur, _ *executor) bool { s.order = order{Reset: true, Control: true}; return true },
	stall:                func(s *saboteur, _ *executor) bool { s.order = order{Stall: true, For: s.stallTime()}; return true },
	"stall with control": func(s *saboteur, _ *executor) bool {
		s.order = order{Stall: true, Control: true, For: s.stallTime()}
		return true
	},
}

// saboteur counts the moments of a run's tasks, and strikes at those that the seed has chosen.
// It touches only the executors that have called it, and their files.
type saboteur struct {
	t        *testing.T
	listener net.Listener
	running  sync.WaitGroup
	over     chan struct{}

	mu        sync.Mutex
	rnd       *rand.Rand
	plan      []strike
	moments   int
	executors map[string]*executor // by directory
	order     order                // for the present caller
	undo      []undo
	struck    []string
}

type strike struct {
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

func newSaboteur(t *testing.T, rnd *rand.Rand) *saboteur {
	l, err := net.Listen("unix", fmt.Sprintf("@iskra-chaos-%x", rand.Uint64()))
	if err != nil {
		t.Fatal(err)
	}
	s := &saboteur{t: t, listener: l, rnd: rnd, over: make(chan struct{}), executors: make(map[string]*executor)}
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

func (s *saboteur) addr() string { return s.listener.Addr().String() }

// schedule picks up to most strikes within the first moments.
func (s *saboteur) schedule(from []string, most, moments int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 1 + s.rnd.IntN(most) {
		s.plan = append(s.plan, strike{1 + s.rnd.IntN(moments), from[s.rnd.IntN(len(from))]})
	}
	slices.SortStableFunc(s.plan, func(a, b strike) int { return a.at - b.at })
}

// ceaseFire calls off the remaining strikes, frees the disks, and lists what has struck.
func (s *saboteur) ceaseFire() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.undo {
		u.do()
	}
	s.plan, s.undo = nil, nil
	return s.struck
}

func (s *saboteur) answer(conn net.Conn) {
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
	s.moments, s.order = s.moments+1, order{}
	s.undo = slices.DeleteFunc(s.undo, func(u undo) bool {
		if u.at <= s.moments {
			u.do()
		}
		return u.at <= s.moments
	})
	// A strike that finds nothing waits for the next moment.
	if len(s.plan) > 0 && s.plan[0].at <= s.moments && faults[s.plan[0].fault](s, s.executors[m.Dir]) {
		s.t.Logf("moment %d, called by %s: %s %+v", s.moments, filepath.Base(m.Dir), s.plan[0].fault, s.order)
		s.struck, s.plan = append(s.struck, s.plan[0].fault), s.plan[1:]
	}
	_ = json.NewEncoder(conn).Encode(s.order) // the caller may just have been killed
}

func (s *saboteur) duration(most time.Duration) time.Duration {
	return time.Duration(1 + s.rnd.Int64N(int64(most)))
}

func (s *saboteur) stallTime() time.Duration {
	return time.Duration(s.rnd.IntN(2)) * s.duration(2*executorTimeout)
}

func (s *saboteur) after(d time.Duration, f func()) {
	s.running.Go(func() {
		select {
		case <-time.After(d):
			f()
		case <-s.over:
		}
	})
}

// living lists the executors that still run, in random order.
func (s *saboteur) living() (all []*executor) {
	for _, dir := range slices.Sorted(maps.Keys(s.executors)) {
		if e := s.executors[dir]; e.alive() {
			all = append(all, e)
		}
	}
	s.rnd.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func (s *saboteur) signal(sig syscall.Signal) *executor {
	for _, e := range s.living() {
		if e.process.Signal(sig) == nil {
			s.t.Logf("%v: %s", sig, filepath.Base(e.dir))
			return e
		}
	}
	return nil
}

// damage harms up to most of one executor's files: map outputs, spills, blocks or broadcasts.
func (s *saboteur) damage(pattern string, most int, harm func(path string) error) bool {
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
func (s *saboteur) somewhere(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return 0, errors.Join(err, errors.New("nothing to damage"))
	}
	return s.rnd.Int64N(info.Size()), nil
}

func (s *saboteur) cut(path string) error {
	at, err := s.somewhere(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, at)
}

func (s *saboteur) flip(path string) error {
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
