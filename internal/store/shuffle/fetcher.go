package shuffle

import (
	"container/heap"
	"context"
	"sync"
	"time"

	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

const (
	// maxReply bounds one reply, so that a reducer soon has something to work on.
	maxReply = 4 << 20
	// maxAsked bounds the blocks in one request, which keeps it under transfer.MaxRequest.
	maxAsked = 32 << 10
)

// limits bound the fetches of one task.
type limits struct {
	bytes     int64 // asked for, or received and not yet read
	requests  int
	blocks    int // the same, from one source
	retries   int
	retryWait time.Duration
}

// fetcher brings in a reducer's remote blocks ahead of need.
//
// The sizes that the driver knows are estimates, so each request carries an allowance, and the
// server stops at the last frame that fits. The next request goes on from there. So the limits
// hold for blocks of any size, and no server ever waits for a slow reducer.
//
// Blocks are read in map order, so the one that is needed next must always be able to come,
// whatever else is waiting. Fetching ahead therefore leaves room for one reply.
type fetcher struct {
	r       *reader
	limits  limits
	blocks  []mapout.Source
	sources []*source // by location; nil for those read from disk
	reply   int64     // the largest allowance
	quota   int64     // what a request aims at, so that every source gets its turn
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	changed chan struct{}

	mu       sync.Mutex
	ready    sourceHeap
	bytes    int64
	requests int
	awaited  int // the block that the reader is waiting for, or -1
	err      error
}

// source is an executor's share of the blocks. It has at most one request under way.
type source struct {
	peer   transfer.Peer
	blocks []int // indexes into fetcher.blocks
	// received and read count whole blocks, and position the frames received of the next.
	received, read int
	position       uint32
	need           int64 // the cost of the next frame, if a reply has told it
	queue          []fetched
	parked         bool // at its limit of blocks
}

// fetched is a verified frame.
type fetched struct {
	entry
	stored []byte
}

// sourceHeap holds the sources that could be asked now, the one needed soonest first.
type sourceHeap []*source

func (h sourceHeap) Len() int           { return len(h) }
func (h sourceHeap) Less(i, j int) bool { return h[i].next() < h[j].next() }
func (h sourceHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *sourceHeap) Push(s any)        { *h = append(*h, s.(*source)) }
func (h *sourceHeap) Pop() any {
	s := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return s
}

func (s *source) next() int { return s.blocks[s.received] }

// startFetching returns nil, which is usable, if all the blocks are on this host.
func (r *reader) startFetching(ctx context.Context, blocks []mapout.Source) *fetcher {
	var f *fetcher
	for i, b := range blocks {
		at := &r.table.Locations[b.Location]
		if r.isLocal(at) {
			continue
		}
		if f == nil {
			f = &fetcher{r: r, limits: r.s.limits, blocks: blocks, sources: make([]*source, len(r.table.Locations)), awaited: -1}
		}
		s := f.sources[b.Location]
		if s == nil {
			s = &source{peer: holder(*at)}
			if b.Map == r.FirstMap {
				s.position = r.position
			}
			f.sources[b.Location] = s
			f.ready = append(f.ready, s) // in order, which is a heap
		}
		s.blocks = append(s.blocks, i)
	}
	if f == nil {
		return nil
	}
	f.reply = min(max(f.limits.bytes/5, 1), maxReply)
	f.quota = min(f.reply, (f.limits.bytes-f.reply)/int64(len(f.ready)))
	f.changed = make(chan struct{}, 1)
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.launch()
	return f
}

func (f *fetcher) sourceOf(b mapout.Source) *source {
	if f == nil {
		return nil
	}
	return f.sources[b.Location]
}

// close abandons the requests under way, and waits for them to let go of their replies.
func (f *fetcher) close() {
	if f != nil {
		f.cancel()
		f.running.Wait()
	}
}

// launch starts as many requests as the limits allow.
func (f *fetcher) launch() {
	for len(f.ready) > 0 && f.requests < f.limits.requests && f.err == nil && f.ctx.Err() == nil {
		s := f.ready[0]
		count, allowance := f.plan(s)
		if f.bytes+allowance > f.limits.bytes-f.reply {
			if s.next() != f.awaited || len(s.queue) > 0 {
				return
			}
			// This dips into the spare room, so it asks only for what will be read at once.
			count = 1
		}
		heap.Pop(&f.ready)
		f.bytes += allowance
		f.requests++
		req := &fetch{f: f, peer: s.peer, blocks: s.blocks[s.received:][:count], position: s.position, allowance: allowance}
		f.running.Go(func() { f.finish(s, allowance, req, req.run()) })
	}
}

// plan sizes a source's next request. Only a single frame can make it exceed a reply's size.
func (f *fetcher) plan(s *source) (count int, allowance int64) {
	most := min(f.limits.blocks-(s.received-s.read), len(s.blocks)-s.received, maxAsked)
	for ; count < most; count++ {
		size := f.blocks[s.blocks[s.received+count]].Size
		size += size/16 + 2*frameOverhead
		if count > 0 && allowance+size > f.quota {
			break
		}
		allowance += size
	}
	if s.need > 0 {
		// An estimate has been too low, or the block is larger than a reply.
		allowance = max(2*allowance, f.quota, 4*s.need)
	}
	return count, max(min(allowance, f.reply), s.need)
}

func (f *fetcher) finish(s *source, allowance int64, req *fetch, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests--
	f.bytes -= allowance
	for _, got := range req.got {
		f.bytes += got.cost()
	}
	s.queue = append(s.queue, req.got...)
	s.received += req.done
	s.position, s.need = req.position, req.need
	if f.err == nil {
		f.err = err
	}
	s.parked = true
	f.unpark(s)
	f.launch()
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// unpark makes a source ready once half its limit of blocks is free, so that requests stay large.
func (f *fetcher) unpark(s *source) {
	if s.parked && s.received < len(s.blocks) && s.received-s.read <= f.limits.blocks/2 {
		s.parked = false
		heap.Push(&f.ready, s)
	}
}

// take waits for the next frame of block i, which is the source's next. Any source's failure ends the wait.
func (f *fetcher) take(s *source, i int) (fetched, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(s.queue) == 0 && f.err == nil && f.ctx.Err() == nil {
		f.awaited = i
		f.launch()
		f.mu.Unlock()
		start := time.Now()
		select {
		case <-f.changed:
		case <-f.ctx.Done():
		}
		f.r.Metrics.FetchWait += time.Since(start)
		f.mu.Lock()
	}
	f.awaited = -1
	if err := f.ctx.Err(); err != nil {
		return fetched{}, err
	}
	if f.err != nil {
		return fetched{}, f.err
	}
	got := s.queue[0]
	s.queue[0], s.queue = fetched{}, s.queue[1:]
	f.bytes -= got.cost()
	if got.last() {
		s.read++
		f.unpark(s)
	}
	// Planning walks the blocks of a request, so it waits until one is likely to fit.
	if f.bytes+f.quota <= f.limits.bytes-f.reply {
		f.launch()
	}
	return got, nil
}
