package keyed

// A combinePolicy decides which records a [Precombiner] puts in its table, and when it empties that.
type combinePolicy interface {
	// passes reports whether the next batch, of n records, is to go around the table.
	// It says so only while the table is empty.
	passes(n int) bool
	// keeps reports whether the table is to stay as it is after a batch, whose keys got the given
	// numbers. Otherwise it is emptied, as it must be if it has no room.
	keeps(ids []uint32, keys int, room bool) bool
}

// always combines as far as memory allows.
type always struct{}

func (always) passes(int) bool                         { return false }
func (always) keeps(_ []uint32, _ int, room bool) bool { return room }

// byRepeats chooses by how the keys repeat. It goes by counts alone, so the same records in the same
// memory give the same choices. At any time it does one of three things:
//
//   - It tries a large table, which may grow while its keys seem to be few enough to come again.
//     A task starts so. Later records may differ, so there are more trials, at growing intervals.
//   - It fills a window: a table that fits the cache, and is emptied when it is full. That is all
//     that sorted or clustered keys need, and it catches the commonest keys of any other input.
//   - It passes records uncombined for a while, after a table that removed next to none.
type byRepeats struct {
	records   int64 // all so far
	nextTrial int64 // the count of records from which the next table is a trial
	toPass    int

	// These describe the present table.
	trial  bool
	taken  int64 // records
	keys   int
	review int // the count of keys at which it is next judged
	census census
}

const (
	// windowKeys is the most that a window holds.
	windowKeys = 8 << 10
	// trialKeys is how far a trial's table grows before it is judged, at the least. Keys that come
	// in a cycle show no repeat before its end, so later trials may grow further.
	trialKeys = 32 << 10
	// fewKeys are worth waiting for in any task: their table is still mostly in the last cache.
	fewKeys = 512 << 10
	// passRecords makes the windows that look for a change in the input cost a few percent.
	passRecords = 32 * windowKeys
)

func newByRepeats() *byRepeats {
	p := new(byRepeats)
	p.startTable()
	return p
}

func (p *byRepeats) passes(n int) bool {
	if p.toPass <= 0 {
		return false
	}
	p.records += int64(n)
	p.toPass -= n
	if p.toPass <= 0 {
		p.startTable()
	}
	return true
}

func (p *byRepeats) keeps(ids []uint32, keys int, room bool) bool {
	p.records += int64(len(ids))
	p.taken += int64(len(ids))
	if p.trial {
		p.census.count(ids, p.keys, keys)
	}
	p.keys = keys
	if room && keys+len(ids) <= p.review { // judged before the next batch would make the table grow
		return true
	}
	// How many records are left is not known. The best guess is as many as there have been.
	if room && p.trial && p.census.unseenAtMost(max(fewKeys, p.records/2)) {
		p.review *= 2
		p.census = census{}
		return true
	}
	p.endTable(room)
	return false
}

// endTable chooses what follows a table, by the part of its records that it removed.
func (p *byRepeats) endTable(room bool) {
	removed := p.taken - int64(p.keys)
	deservedMore := !room && removed >= p.taken/2
	if p.trial && !deservedMore {
		p.nextTrial = 4 * max(p.records, passRecords)
	}
	if removed < p.taken/8 {
		p.toPass = passRecords
		return
	}
	p.startTable()
}

func (p *byRepeats) startTable() {
	p.taken, p.keys, p.census = 0, 0, census{}
	p.trial = p.records >= p.nextTrial
	p.review = windowKeys
	if !p.trial {
		return
	}
	p.review = trialKeys
	for p.review < fewKeys && int64(p.review) < p.records/16 {
		p.review *= 2
	}
}

// census estimates how many keys a table has yet to see, as one counts fish by marking some: records
// of unseen keys are to records of marked ones as the unseen keys are to the marked.
//
// The marked keys are all but the table's first, among which are the commonest, and its latest, which
// repeat in clustered input. A window would catch the repeats of both, so they are no reason to grow.
type census struct {
	recaught int64 // records of marked keys
	exposure int64 // new keys, each times the keys that were marked when it came
}

// unmarked is how many keys at either end of a table are not marked.
const unmarked = windowKeys / 4

// count takes the numbers of a batch's keys, and how many keys the table had before and after it.
func (c *census) count(ids []uint32, before, after int) {
	marked := before - 2*unmarked
	if marked <= 0 {
		return
	}
	recaught := 0
	for _, id := range ids {
		if id-unmarked < uint32(marked) { // the first keys wrap around
			recaught++
		}
	}
	c.recaught += int64(recaught)
	c.exposure += int64(after-before) * int64(marked)
}

func (c *census) unseenAtMost(keys int64) bool {
	return c.recaught > 0 && c.exposure/c.recaught <= keys
}
