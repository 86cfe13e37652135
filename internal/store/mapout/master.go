package mapout

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Publisher broadcasts large tables. Neither call may wait for an executor.
type Publisher interface {
	Put(data []byte) (broadcast.Ref, error)
	Remove(id ident.Broadcast)
}

// Reply answers a request for a table. With neither Table nor Broadcast, the asker's is current.
type Reply struct {
	// Version names this state of the shuffle. It is never 0.
	Version   int64
	Table     []byte
	Broadcast *broadcast.Ref
}

// MissingError says that a shuffle has no table, because it lacks this map's output.
type MissingError struct {
	Shuffle ident.Shuffle
	Map     int
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("the driver knows of no output for map %d of shuffle %d", e.Map, e.Shuffle)
}

// Output names the output of one map attempt, and its holder.
type Output struct {
	Shuffle ident.Shuffle
	Map     int
	Attempt ident.Task
	At      ident.Location
}

// Master is the driver's record of map outputs. Only Fetch waits; the other methods are safe to
// call on the scheduler's loop.
type Master struct {
	publisher    Publisher
	maxWorkers   int
	minBroadcast int

	mu        sync.Mutex
	shuffles  map[ident.Shuffle]*shuffleState
	versions  int64
	queue     []*encoding
	workers   int
	encodings int64
}

type output struct {
	status *Status // nil while missing
	at     *ident.Location
}

type shuffleState struct {
	reducers int
	outputs  []output
	missing  int
	size     int // of the statuses' sizes
	holders  map[ident.Executor]*ident.Location
	current  *encoding // nil until asked for, and after any change
}

// encoding is one state of a shuffle on its way to the executors.
type encoding struct {
	reducers int
	outputs  []output
	done     chan struct{}
	reply    Reply
	err      error

	finished, obsolete bool // under Master.mu
}

// NewMaster returns an empty Master that encodes tables on at most workers goroutines, and
// broadcasts those of minBroadcast bytes or more.
func NewMaster(p Publisher, workers, minBroadcast int) *Master {
	return &Master{publisher: p, maxWorkers: workers, minBroadcast: minBroadcast, shuffles: make(map[ident.Shuffle]*shuffleState)}
}

// Register makes a shuffle known, with all its outputs missing. A second call does nothing.
func (m *Master) Register(id ident.Shuffle, maps, reducers int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shuffles[id] == nil {
		m.shuffles[id] = &shuffleState{
			reducers: reducers, outputs: make([]output, maps), missing: maps,
			holders: make(map[ident.Executor]*ident.Location),
		}
	}
}

// Unregister forgets a shuffle, and returns the executors that have held any of it.
func (m *Master) Unregister(id ident.Shuffle) (holders []ident.Location) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shuffles[id]
	if s == nil {
		return nil
	}
	m.invalidate(s)
	delete(m.shuffles, id)
	for _, l := range s.holders {
		holders = append(holders, *l)
	}
	return holders
}

// Add records an output, in place of any earlier one of that map.
func (m *Master) Add(status *Status, at ident.Location) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shuffles[status.Shuffle]
	if s == nil || status.Map >= len(s.outputs) || status.Reducers != s.reducers {
		return fmt.Errorf("map %d with %d reducers is no part of shuffle %d as registered", status.Map, status.Reducers, status.Shuffle)
	}
	m.set(s, status.Map, output{status, s.holder(at)})
	return nil
}

func (s *shuffleState) holder(at ident.Location) *ident.Location {
	l := s.holders[at.Executor]
	if l == nil {
		l = new(at)
		s.holders[at.Executor] = l
	}
	return l
}

// Forget forgets the outputs of some maps. The scheduler has already ignored stale reports of loss.
func (m *Master) Forget(id ident.Shuffle, maps []int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shuffles[id]; s != nil {
		for _, i := range maps {
			m.set(s, i, output{})
		}
	}
}

// Move records that an output has been copied to o.At, unless it has been forgotten meanwhile.
func (m *Master) Move(o Output) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shuffles[o.Shuffle]
	if s == nil {
		return false
	}
	status := s.outputs[o.Map].status
	if status == nil || status.Attempt != o.Attempt {
		return false
	}
	m.set(s, o.Map, output{status, s.holder(o.At)})
	return true
}

func (m *Master) set(s *shuffleState, mapIndex int, o output) {
	if old := s.outputs[mapIndex].status; old != nil {
		s.missing++
		s.size -= len(old.sizes)
	}
	if o.status != nil {
		s.missing--
		s.size += len(o.status.sizes)
	}
	s.outputs[mapIndex] = o
	m.invalidate(s)
}

func (m *Master) invalidate(s *shuffleState) {
	if e := s.current; e != nil {
		s.current, e.obsolete = nil, true
		m.withdraw(e)
	}
}

// withdraw removes the broadcast of an encoding that is both finished and obsolete. It does so
// on a goroutine of its own, so that not even a publisher that hangs can stop the scheduler.
func (m *Master) withdraw(e *encoding) {
	if e.finished && e.obsolete && e.reply.Broadcast != nil {
		go m.publisher.Remove(e.reply.Broadcast.ID)
	}
}

// Small gives the shuffle's table for Tracker.Prime, if it is complete and takes about limit
// bytes or fewer.
func (m *Master) Small(id ident.Shuffle, limit int) (table []byte, ok bool) {
	const rowSize, holderSize = 14, 128
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shuffles[id]
	if s == nil || s.missing > 0 || s.size+rowSize*len(s.outputs)+holderSize*len(s.holders) > limit {
		return nil, false
	}
	if s.current == nil {
		e := m.begin(s)
		e.reply.Table = encodeTable(s.reducers, s.outputs)
		e.finished = true
		close(e.done)
	}
	if !s.current.finished {
		return nil, false
	}
	return s.current.reply.Table, s.current.reply.Table != nil
}

func (m *Master) begin(s *shuffleState) *encoding {
	m.versions++
	m.encodings++
	s.current = &encoding{reducers: s.reducers, done: make(chan struct{}), reply: Reply{Version: m.versions}}
	return s.current
}

// Fetch answers an executor that has the given version of the shuffle's table, or 0. The answer
// is no older than the call. It fails with a *MissingError if the shuffle is not complete.
func (m *Master) Fetch(ctx context.Context, id ident.Shuffle, have int64) (Reply, error) {
	e, err := m.enqueue(id)
	if err != nil {
		return Reply{}, err
	}
	select {
	case <-ctx.Done():
		return Reply{}, context.Cause(ctx)
	case <-e.done:
	}
	if e.reply.Version == have {
		return Reply{Version: have}, nil
	}
	return e.reply, e.err
}

func (m *Master) enqueue(id ident.Shuffle) (*encoding, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.shuffles[id]
	switch {
	case s == nil:
		return nil, &MissingError{Shuffle: id}
	case s.missing > 0:
		return nil, &MissingError{id, slices.IndexFunc(s.outputs, func(o output) bool { return o.status == nil })}
	case s.current == nil:
		e := m.begin(s)
		e.outputs = slices.Clone(s.outputs)
		m.queue = append(m.queue, e)
		if m.workers < m.maxWorkers {
			m.workers++
			go m.work()
		}
	}
	return s.current, nil
}

// work encodes queued tables until there are none.
func (m *Master) work() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) > 0 {
		e := m.queue[0]
		m.queue = slices.Delete(m.queue, 0, 1)
		m.mu.Unlock()
		m.encode(e)
		m.mu.Lock()
		e.outputs, e.finished = nil, true
		close(e.done)
		m.withdraw(e)
	}
	m.workers--
}

func (m *Master) encode(e *encoding) {
	table := encodeTable(e.reducers, e.outputs)
	if len(table) < m.minBroadcast {
		e.reply.Table = table
	} else if ref, err := m.publisher.Put(table); err != nil {
		e.err = fmt.Errorf("broadcasting a table of map outputs: %w", err)
	} else {
		e.reply.Broadcast = &ref
	}
}

// Encodings counts the tables encoded so far.
func (m *Master) Encodings() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.encodings
}

// Shuffles counts the registered shuffles.
func (m *Master) Shuffles() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.shuffles)
}
