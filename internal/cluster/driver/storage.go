package driver

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/sched"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	"github.com/iskra-go/iskra/internal/store/cache"
	"github.com/iskra-go/iskra/internal/store/mapout"
)

// Broadcasts makes and reads broadcast values.
func (d *Driver) Broadcasts() *broadcast.Manager { return d.store.Broadcasts }

// Outputs gives the sizes of what a job has written to a shuffle.
func (d *Driver) Outputs(s ident.Shuffle) mapout.Snapshot { return d.store.Outputs.Snapshot(s) }

// ReleaseShuffle removes a shuffle once no job needs it. Like the other releases, it never
// blocks and is safe after Close.
func (d *Driver) ReleaseShuffle(s ident.Shuffle) { d.tell(sched.ShuffleReleased{Shuffle: s}) }

// ReleaseRDD drops an RDD's cached blocks.
func (d *Driver) ReleaseRDD(r ident.RDD) { d.tell(sched.RDDReleased{RDD: r}) }

// ReleaseBroadcast removes a broadcast for good.
func (d *Driver) ReleaseBroadcast(b ident.Broadcast) {
	d.inbox.Post(func(*loop) { d.store.RemoveBroadcast(b) })
}

// UnpersistBroadcast drops the executors' copies of a broadcast.
func (d *Driver) UnpersistBroadcast(b ident.Broadcast) {
	d.inbox.Post(func(*loop) { d.store.UnpersistBroadcast(b) })
}

// blockChanged is told by the storage of each copy of a block that comes, goes or changes its size.
func (d *Driver) blockChanged(c cache.Copy) {
	d.inbox.Post(func(l *loop) {
		if l.members[c.Executor] == nil {
			return
		}
		if c.Memory == 0 && c.Disk == 0 {
			l.tell(sched.BlockRemoved{Block: c.Block, Executor: c.Executor})
		} else {
			l.tell(sched.BlockAdded{Block: c.Block, Executor: c.Executor})
			d.cleaner.Made(0, c.Disk)
		}
		d.bus.Post(event.BlockUpdated{RDD: c.Block.RDD, Partition: c.Block.Partition, Executor: c.Executor, Memory: c.Memory, Disk: c.Disk})
	})
}
