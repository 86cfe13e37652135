package cache

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// noRDD has no blocks.
const noRDD ident.RDD = -1

// reserve takes memory for a block of an RDD, and evicts blocks of other RDDs for it. If an RDD
// could evict its own, a scan of one that does not fit would find nothing in memory.
func (m *Manager) reserve(rdd ident.RDD, bytes int64) bool {
	// Results come and go so fast that as much again is garbage.
	if work, cache := m.opts.Memory.Usage(); rdd == resultRDD && work+cache+bytes > m.opts.Memory.Budget()/2 {
		return false
	}
	for {
		lacking := m.opts.Memory.ReserveCache(bytes)
		if lacking == 0 {
			return true
		}
		if bytes > m.opts.Memory.Budget() || rdd == resultRDD || m.evict(lacking, rdd) == 0 {
			return false
		}
	}
}

// evict moves blocks to disk, or drops them, until it has freed that many bytes or has none left
// to choose. It returns how many it freed.
func (m *Manager) evict(bytes int64, spare ident.RDD) (freed int64) {
	for freed < bytes {
		e, c := m.victim(spare)
		if e == nil {
			break
		}
		m.demote(e, c)
		freed += c.memory
	}
	return freed
}

// victim claims the least recently used block that nobody is reading.
func (m *Manager) victim(spare ident.RDD) (*entry, *content) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for el := m.lru.Front(); el != nil; el = el.Next() {
		if e := el.Value.(*entry); e.content.refs == 1 && e.id.RDD != spare {
			m.unlist(e)
			e.content.refs++
			return e, e.content
		}
	}
	return nil, nil
}

// demote takes a victim out of memory. Meanwhile it can still be read, replaced or removed.
func (m *Manager) demote(e *entry, c *content) {
	var file *frames.File
	if e.level.Disk {
		var err error
		if file, err = m.writeOut(e.id, c.parts); err != nil {
			m.warnDropped(e.id, err)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.unref(c)
	switch {
	case file == nil:
		m.dropAndReport(e)
	case m.lookup(e.id) != e:
		m.cleanup.Do(file.Remove)
	default:
		m.unref(c)
		e.content = &content{file: file, refs: 1}
		m.queueReport(m.copyOf(e))
	}
}

func (m *Manager) writeOut(id ident.Block, parts []part) (*frames.File, error) {
	w := &Writer{m: m, id: id}
	defer w.Abort()
	err := w.spill(parts)
	if err == nil && w.diskErr == nil {
		w.failDisk(w.file.Finish())
	}
	if err == nil {
		err = w.diskErr
	}
	if err != nil {
		return nil, err
	}
	file := w.file
	w.file = nil
	return file, nil
}

func (m *Manager) warnDropped(id ident.Block, err error) {
	m.opts.Logger.Warn("dropped a cached partition, which will be recomputed", "rdd", id.RDD, "partition", id.Partition, "error", err)
}

func (w *Writer) failDisk(err error) {
	if err != nil {
		w.Abort()
		w.diskErr = disk.WriteError("a block", err)
	}
}
