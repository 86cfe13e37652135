package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/sched"
)

type cluster struct {
	hosts     []string
	services  map[string]string // by host, if there are any; a worker that restarts has a new one
	executors []*executor       // all that ever were
	target    int
	files     map[ident.Task][]file
	fullDisks map[string]spell // by host

	// What has gone wrong so far, by which a job's failure is judged.
	accidents, userErrors, unreadable int
	exhausted                         bool // the provider has no more executors to give
}

// file is a copy of a map output.
type file struct {
	at         ident.Location
	shuffle    ident.Shuffle
	index      int
	value      value
	unreadable bool
}

type executor struct {
	ident.Location
	dead, frozen, removed, draining bool
	succeeded                       bool // another has been started in its place
	used, wasFull                   bool
	// No two need be alike. A small one has no room for some blocks.
	slots    int
	slowness int // a factor
	small    bool

	held    []func() // what it will do when it thaws
	queue   []*task
	running []*task
	blocks  map[ident.Block]value
	tables  map[ident.Shuffle]table
}

func blockOrder(a, b ident.Block) int {
	return cmp.Or(cmp.Compare(a.RDD, b.RDD), cmp.Compare(a.Partition, b.Partition))
}

func (w *world) startCluster() {
	w.hosts = []string{"h0", "h1", "h2"}[:1+w.rand.IntN(3)]
	w.target = w.cfg.Allocation.Initial
	w.files = map[ident.Task][]file{}
	if w.chance(0.4) {
		w.services = map[string]string{}
		for _, h := range w.hosts {
			w.services[h] = h + ":0"
		}
	}
	w.provide()
}

func (w *world) executor(id ident.Executor) *executor {
	return w.executors[slices.IndexFunc(w.executors, func(e *executor) bool { return e.Executor == id })]
}

func (w *world) alive() []*executor {
	return slices.DeleteFunc(slices.Clone(w.executors), func(e *executor) bool { return e.dead })
}

// provide starts executors until there are as many as the target.
func (w *world) provide() {
	n := len(slices.DeleteFunc(w.alive(), func(e *executor) bool { return e.removed || e.draining || e.succeeded }))
	for ; n < w.target && !w.exhausted; n++ {
		id, host := fmt.Sprintf("e%d", len(w.executors)), pick(w, w.hosts...)
		e := &executor{
			Location: ident.Location{Executor: ident.Executor(id), Host: host, Service: w.services[host], Dir: id},
			slots:    1 + w.rand.IntN(3), slowness: pick(w, 1, 1, 3), small: w.chance(0.2),
			blocks: map[ident.Block]value{}, tables: map[ident.Shuffle]table{},
		}
		w.executors = append(w.executors, e)
		w.after(w.about(200*time.Millisecond), func() {
			if e.draining { // the driver does not let it register
				w.exit(e, true)
			} else if !e.dead {
				w.tell(sched.ExecutorAdded{Location: e.Location, Slots: e.slots, Rack: host[1:]})
				w.beat(e)
			}
		})
	}
}

// requestReplacement finds room for one only in a cluster of several hosts.
func (w *world) requestReplacement(e *executor) {
	e.succeeded = len(w.hosts) > 1
	w.provide()
}

func (w *world) beat(e *executor) {
	w.later(e, w.cfg.ExecutorTimeout/5, func() {
		w.sendFrom(e, losable, sched.Heartbeat{Executor: e.Executor})
		w.beat(e)
	})
}

// later has an executor do something, unless it is dead by then, and not while it is frozen.
func (w *world) later(e *executor, d time.Duration, do func()) {
	w.after(d, func() {
		switch {
		case e.dead:
		case e.frozen:
			e.held = append(e.held, do)
		default:
			do()
		}
	})
}

// Launches and reports travel on a stream, so one is lost only with the connection.
// The rest may vanish without a trace.
type importance bool

const (
	vital   importance = true
	losable importance = false
)

// delay is how long a message takes, if it arrives. Messages overtake each other freely.
func (w *world) delay(e *executor, i importance) (time.Duration, bool) {
	if lost := w.conditions.lost; i == losable && w.chance(4*lost) || i == vital && w.chance(lost/2) {
		w.tally["messages lost"]++
		if i == vital {
			w.accident(e)
		}
		return 0, false
	}
	if w.chance(w.conditions.late) {
		return w.upTo(20*w.conditions.latency + 2*w.conditions.taskTime), true
	}
	return w.about(w.conditions.latency), true
}

func (w *world) transmit(to *executor, i importance, arrive func()) {
	if d, ok := w.delay(to, i); ok {
		w.later(to, d, arrive)
	}
}

func (w *world) sendTo(id ident.Executor, arrive func(*executor)) {
	e := w.executor(id)
	w.transmit(e, losable, func() { arrive(e) })
}

func (w *world) sendFrom(e *executor, i importance, ev sched.Event) {
	d, ok := w.delay(e, i)
	if ok {
		w.after(d, func() { w.tell(ev) })
	}
	if ok && w.chance(w.conditions.repeated) {
		w.after(d+w.upTo(2*w.conditions.taskTime), func() { w.tell(ev) })
	}
}

func (w *world) accident(e *executor) {
	w.accidents++
	w.exit(e, false)
}

func (w *world) exit(e *executor, planned bool) {
	if e.dead {
		return
	}
	w.trace("%s exits", e.Executor)
	w.tally["executors gone"]++
	e.dead = true
	w.after(w.upTo(4*w.conditions.latency), func() {
		w.tell(sched.ExecutorLost{Executor: e.Executor, Planned: planned, Err: errors.New("exit status 2")})
		w.provide()
	})
}

// remove stops an executor, but not at once: until then it goes on caching and reporting.
func (w *world) remove(a sched.RemoveExecutor) {
	e := w.executor(a.Executor)
	if a.Idle {
		w.tally["executors released"]++
		for _, table := range w.tracker {
			if e.Service == "" && slices.ContainsFunc(table, func(s status) bool { return s.at == e.Location }) {
				w.violate("%s was released with map outputs that nothing else serves", e.Executor)
			}
		}
	} else if !e.dead && !e.frozen && w.conditions.lost > 0 {
		w.accidents++ // its heartbeats may have been lost
	}
	e.removed = true
	w.provide()
	w.after(w.upTo(10*time.Second), func() { w.exit(e, true) })
}

func (w *world) fault() {
	alive := w.alive()
	if len(alive) == 0 {
		return
	}
	e := pick(w, alive...)
	kind := pick(w, "crash", "crash", "crash", "freeze", "host", "rot", "rot", "wipe", "evict", "evict", "drain", "pause")
	w.trace("fault: %s on %s", kind, e.Executor)
	w.tally["faults: "+kind]++
	switch kind {
	case "crash":
		w.exhausted = w.exhausted || w.chance(0.02)
		w.accident(e)
	case "freeze":
		w.accidents++
		e.frozen = true
		w.after(w.upTo(2*w.cfg.ExecutorTimeout), func() {
			for _, do := range e.held {
				w.later(e, 0, do)
			}
			e.frozen, e.held = false, nil
		})
	case "host":
		w.loseHost(e.Host)
	case "rot", "wipe":
		for _, id := range slices.Sorted(maps.Keys(w.files)) {
			if f := &w.files[id][0]; f.at == e.Location && (kind == "wipe" || w.chance(0.3)) {
				f.unreadable = true
			}
		}
	case "evict":
		for _, b := range slices.SortedFunc(maps.Keys(e.blocks), blockOrder) {
			if w.chance(0.5) {
				w.evict(e, b)
			}
		}
	case "drain":
		e.draining = true
		w.tell(sched.ExecutorDraining{Executor: e.Executor})
		w.provide()
	case "pause":
		w.pausedUntil = w.now + w.upTo(2*w.cfg.ExecutorTimeout)
	}
}

func (w *world) loseHost(host string) {
	service := w.services[host]
	for _, e := range w.executors {
		if e.Host == host && !e.dead {
			w.accident(e)
		}
	}
	if service != "" {
		w.services[host] += "'"
		w.after(w.upTo(5*time.Second), func() { w.tell(sched.HostLost{Host: host, Service: service}) })
	}
}

// handOver copies a drained executor's map outputs and blocks to a peer, and ends it.
func (w *world) handOver(e *executor) {
	peers := slices.DeleteFunc(w.alive(), func(x *executor) bool { return x.draining || x.removed })
	if len(peers) > 0 && !e.dead {
		peer := pick(w, peers...)
		for _, id := range slices.Sorted(maps.Keys(w.files)) {
			if f, ok := w.file(id, e.Location); ok {
				f.at = peer.Location
				w.files[id] = append(w.files[id], f)
				w.sendFrom(e, losable, sched.OutputMoved{Shuffle: f.shuffle, Map: f.index, Attempt: id, To: f.at})
			}
		}
		for _, b := range slices.SortedFunc(maps.Keys(e.blocks), blockOrder) {
			w.cache(peer, b, e.blocks[b])
		}
	}
	w.after(2*w.conditions.latency, func() { w.exit(e, true) })
}

func (w *world) file(attempt ident.Task, at ident.Location) (file, bool) {
	for _, f := range w.files[attempt] {
		if f.at == at && !f.unreadable {
			return f, true
		}
	}
	return file{}, false
}

func (w *world) cache(e *executor, b ident.Block, v value) {
	e.blocks[b] = v
	w.sendFrom(e, losable, sched.BlockAdded{Block: b, Executor: e.Executor})
}

func (w *world) evict(e *executor, b ident.Block) {
	delete(e.blocks, b)
	w.sendFrom(e, losable, sched.BlockRemoved{Block: b, Executor: e.Executor})
}
