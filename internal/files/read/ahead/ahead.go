// Package ahead fetches parts of remote files before they are read, so that a task does not wait out each request.
//
// A reader plans the spans that it will read side by side, such as the columns of a row group. Spans that lie close
// together are merged into blocks, and each block is one request. Blocks are fetched several at a time, in the order
// in which they will be needed, while they fit a budget. One that a reader waits for is fetched whatever the budget.
package ahead

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

const (
	// requests is how many one task has under way. At 30 ms each, that is over 500 a second.
	requests = 16
	// A larger block would be no faster for each byte, and would keep the first rows waiting.
	leastBlock, mostBlock = 64 << 10, 4 << 20
	// mostGap is the unwanted bytes that cost less to receive than a request costs to make.
	mostGap = 256 << 10
)

// Span is the bytes [Start, End) of a file.
type Span struct{ Start, End int64 }

func (s Span) len() int64 { return s.End - s.Start }

// Fetcher fetches for one task. Its methods may be called concurrently.
type Fetcher struct {
	ctx      context.Context
	cancel   context.CancelFunc
	fetching sync.WaitGroup
	budget   int64

	mu      sync.Mutex
	queue   []*block
	running int
	// held is the bytes of the blocks that have started, and that a stream or a request still has.
	held int64
}

type block struct {
	Span
	file vfs.Info
	// due is how far through their spans the streams are when the first of them needs the block.
	due float64
	// holders are the streams that have yet to pass it, and its request while that runs.
	holders int
	started bool

	done chan struct{}
	data []byte
	err  error
}

// New makes a Fetcher that holds about budget bytes at most.
func New(ctx context.Context, budget int64) *Fetcher {
	ctx, cancel := context.WithCancel(ctx)
	return &Fetcher{ctx: ctx, cancel: cancel, budget: budget}
}

// Close ends the requests, and waits for them. No other call may be under way.
func (f *Fetcher) Close() {
	f.cancel()
	f.fetching.Wait()
}

// Plan queues spans of a file behind all that was planned before, and gives a stream for each.
func (f *Fetcher) Plan(file vfs.Info, spans []Span) []*Stream {
	blocks := cover(spans, f.blockSize(spans))
	streams := make([]*Stream, len(spans))
	for i, span := range spans {
		streams[i] = &Stream{fetcher: f, end: span.End, blocks: within(blocks, span)}
		for _, b := range streams[i].blocks {
			b.holders++
			b.due = min(b.due, float64(b.Start-span.Start)/float64(span.len()))
		}
	}
	for _, b := range blocks {
		b.file = file
		b.due = max(b.due, 0)
	}
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.due, b.due) })

	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = append(f.queue, blocks...)
	f.startQueued()
	return streams
}

// blockSize leaves room for each stream to be in a block of its own, unless the spans fit whole.
func (f *Fetcher) blockSize(spans []Span) int64 {
	var total int64
	for _, s := range spans {
		total += s.len()
	}
	size := f.budget / 8
	if total > f.budget {
		size = min(size, f.budget/int64(4*len(spans)))
	}
	return min(max(size, leastBlock), mostBlock)
}

// cover gives the blocks of at most size bytes that hold the spans, in the order of the file.
func cover(spans []Span, size int64) (blocks []*block) {
	byStart := func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }
	var last *block
	for _, s := range slices.SortedFunc(slices.Values(spans), byStart) {
		if last != nil {
			s.Start = max(s.Start, last.End)
		}
		for s.len() > 0 {
			if last == nil || s.Start-last.End > min(mostGap, size/4) || s.Start >= last.Start+size {
				last = &block{Span: s, due: 1, done: make(chan struct{})}
				blocks = append(blocks, last)
			}
			last.End = min(s.End, last.Start+size)
			s.Start = last.End
		}
	}
	return blocks
}

// within gives the blocks that hold a part of a span.
func within(blocks []*block, s Span) []*block {
	if s.len() <= 0 {
		return nil
	}
	first, _ := slices.BinarySearchFunc(blocks, s.Start+1, func(b *block, at int64) int { return cmp.Compare(b.End, at) })
	end, _ := slices.BinarySearchFunc(blocks, s.End, func(b *block, at int64) int { return cmp.Compare(b.Start, at) })
	return slices.Clone(blocks[first:end])
}

func (f *Fetcher) startQueued() {
	for len(f.queue) > 0 && f.ctx.Err() == nil {
		b := f.queue[0]
		if !b.started && b.holders > 0 {
			if f.running >= requests || f.held+b.len() > f.budget {
				return
			}
			f.start(b)
		}
		f.queue[0] = nil
		f.queue = f.queue[1:]
	}
}

func (f *Fetcher) start(b *block) {
	b.started = true
	b.holders++
	f.running++
	f.held += b.len()
	f.fetching.Go(func() {
		b.data, b.err = vfs.ReadAt(f.ctx, b.file, b.Start, int(b.len()))
		if b.err == nil && int64(len(b.data)) < b.len() {
			b.err = fmt.Errorf("%s: %w", b.file.Path, vfs.ErrChanged)
		}
		close(b.done)

		f.mu.Lock()
		defer f.mu.Unlock()
		f.running--
		f.release(b)
	})
}

func (f *Fetcher) release(b *block) {
	b.holders--
	if b.holders == 0 && b.started {
		b.data = nil
		f.held -= b.len()
	}
	f.startQueued()
}

// Stream reads one span, from its start towards its end.
type Stream struct {
	fetcher *Fetcher
	end     int64
	blocks  []*block // that it has yet to pass
}

// ReadAt fills p from offset, which must not be before the end of the last read.
func (s *Stream) ReadAt(p []byte, offset int64) error {
	for s.pass(offset); len(p) > 0; s.pass(offset) {
		if len(s.blocks) == 0 || offset < s.blocks[0].Start {
			return fmt.Errorf("ahead: byte %d was not planned, or has been passed", offset)
		}
		b := s.blocks[0]
		if err := s.fetcher.await(b); err != nil {
			return err
		}
		n := copy(p, b.data[offset-b.Start:])
		p = p[n:]
		offset += int64(n)
	}
	return nil
}

// Close gives up what is left of the span.
func (s *Stream) Close() { s.pass(s.end) }

// pass lets go of the blocks that hold nothing of the span from offset on.
func (s *Stream) pass(offset int64) {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	for len(s.blocks) > 0 && min(s.blocks[0].End, s.end) <= offset {
		s.fetcher.release(s.blocks[0])
		s.blocks = s.blocks[1:]
	}
}

func (f *Fetcher) await(b *block) error {
	f.mu.Lock()
	if !b.started {
		f.start(b)
	}
	f.mu.Unlock()
	<-b.done // which a cancelled context brings about too
	return b.err
}
