package driver

import (
	"slices"
	"sync"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/protocol"
	"github.com/iskra-go/iskra/internal/sched"
)

// launchSize bounds the encoded size of one task in a launch.
const launchSize = 16

// A dispatcher gathers orders, so that one turn of the loop sends each executor one message.
// It has a lock because storage adds notices from any goroutine. Only the loop flushes.
// An order for a nil member is dropped.
type dispatcher struct {
	mu      sync.Mutex
	waiting []*member // those with something to send
	spare   []batch
}

// pending is a member's unsent orders, guarded by the dispatcher.
type pending struct {
	batches []*protocol.Orders
	size    int // of the last
	due     bool
}

type batch struct {
	to     *member
	orders *protocol.Orders
}

// add queues an order. One that is not urgent waits for company, at worst until the next heartbeat.
func (d *dispatcher) add(m *member, order *protocol.Order, size int, urgent bool) {
	if m == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	p := &m.pending
	if len(p.batches) == 0 || p.size >= protocol.BatchBytes {
		p.batches = append(p.batches, new(protocol.Orders))
		p.size = 0
	}
	last := p.batches[len(p.batches)-1]
	last.List = append(last.List, order)
	p.size += size + 16
	if urgent {
		d.markDue(m)
	}
}

// hurry has the next flush send even those of m's orders that are not urgent.
func (d *dispatcher) hurry(m *member) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.markDue(m)
}

func (d *dispatcher) markDue(m *member) {
	if !m.pending.due {
		m.pending.due = true
		d.waiting = append(d.waiting, m)
	}
}

// flush sends outside the lock, since an executor in this process obeys at once and may cause a notice.
func (d *dispatcher) flush(failed func(*member, error)) {
	d.mu.Lock()
	batches := d.spare
	for _, m := range d.waiting {
		for _, orders := range m.pending.batches {
			batches = append(batches, batch{m, orders})
		}
		m.pending = pending{}
	}
	clear(d.waiting)
	d.waiting = d.waiting[:0]
	d.mu.Unlock()

	for _, b := range batches {
		if err := b.to.ref.Send(b.orders); err != nil {
			failed(b.to, err)
		}
	}
	clear(batches)
	d.spare = batches[:0]
}

func (d *dispatcher) launch(m *member, a *sched.Launch) {
	for tasks := range slices.Chunk(a.Tasks, protocol.BatchBytes/launchSize) {
		n := len(tasks)
		l := &protocol.Launch{
			Stage: int64(a.Stage), Epoch: int64(a.Epoch),
			Tasks: make([]int64, n), Partitions: make([]int64, n), Attempts: make([]int32, n),
		}
		for i, t := range tasks {
			l.Tasks[i] = int64(t.ID)
			l.Partitions[i] = int64(t.Partition)
			l.Attempts[i] = int32(t.Attempt)
		}
		d.add(m, &protocol.Order{Kind: &protocol.Order_Launch{Launch: l}}, n*launchSize, true)
	}
}

func (d *dispatcher) code(m *member, code *protocol.StageCode, size int) {
	d.add(m, &protocol.Order{Kind: &protocol.Order_Code{Code: code}}, size, true)
}

func (d *dispatcher) statuses(m *member, shuffle ident.Shuffle, epoch ident.Epoch, table []byte) {
	s := &protocol.MapStatuses{Shuffle: int64(shuffle), Epoch: int64(epoch), Table: table}
	d.add(m, &protocol.Order{Kind: &protocol.Order_Statuses{Statuses: s}}, len(table), true)
}

func (d *dispatcher) kill(m *member, id ident.Task) {
	d.add(m, &protocol.Order{Kind: &protocol.Order_Kill{Kill: int64(id)}}, 0, true)
}

func (d *dispatcher) recall(m *member) {
	d.add(m, &protocol.Order{Kind: &protocol.Order_Recall{Recall: true}}, 0, true)
}

// forgetStage is not urgent: a message of its own would add half again to those of a short job.
func (d *dispatcher) forgetStage(m *member, id ident.Stage) {
	d.add(m, &protocol.Order{Kind: &protocol.Order_ForgetStage{ForgetStage: int64(id)}}, 0, false)
}

func (d *dispatcher) notice(m *member, notice []byte) {
	d.add(m, &protocol.Order{Kind: &protocol.Order_Notice{Notice: notice}}, len(notice), true)
}
