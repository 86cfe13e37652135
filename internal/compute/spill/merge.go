package spill

import (
	"math"
	"math/bits"

	"github.com/iskra-go/iskra/internal/compute/table"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// merge reads sorted runs as one. Of equal records, those of the earlier run come first.
//
// The runs' next records play a tournament. Each match keeps its loser, so the run that won
// needs only to play its next record against the losers on its way to the top.
type merge struct {
	order Order
	kind  *record.Type
	heads []head
	// tree[0] is the winner. Match i is between the winners of 2i and 2i+1, and run r enters as len(tree)+r.
	tree   []player
	batch  record.Batch
	picked []record.Ref
}

// head is the unread part of a run's current batch, which is empty once the run has ended.
type head struct {
	reader   *runReader
	at       int
	records  record.Batch
	prefixes []uint64
}

func (h *head) ended() bool { return h.records.Len() == 0 }

// player is a run and the prefix of its next record.
type player struct{ prefix, run uint64 }

func (m *merge) open(runs []*run) error {
	m.batch = m.kind.Make(m.kind.BatchLen())
	for i, r := range runs {
		reader, err := r.open()
		if err != nil {
			return err
		}
		m.heads = append(m.heads, head{reader: reader})
		if err := m.refill(&m.heads[i]); err != nil {
			return err
		}
	}
	m.tree = make([]player, len(runs))
	m.tree[0] = m.play(1)
	return nil
}

func (m *merge) refill(h *head) (err error) {
	h.at = 0
	if h.records, err = h.reader.next(); h.ended() {
		return err
	}
	h.prefixes = table.Resize(h.prefixes, h.records.Len())
	return m.order.Prefixes(h.prefixes, h.records)
}

func (m *merge) playerOf(run uint64) player {
	h := &m.heads[run]
	if h.ended() {
		return player{math.MaxUint64, run}
	}
	return player{h.prefixes[h.at], run}
}

// play plays a match and all below it, and gives the winner.
func (m *merge) play(match int) player {
	if match >= len(m.tree) {
		return m.playerOf(uint64(match - len(m.tree)))
	}
	winner, loser := m.play(2*match), m.play(2*match+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && m.winsTie(loser.run, winner.run) {
		winner, loser = loser, winner
	}
	m.tree[match] = loser
	return winner
}

// replay finds the next winner, after the last one's run has moved on.
func (m *merge) replay(run uint64) {
	tree, winner := m.tree, m.playerOf(run)
	for match := (uint64(len(tree)) + run) / 2; match > 0; match /= 2 {
		other := tree[match]
		if other.prefix == winner.prefix {
			if m.winsTie(other.run, winner.run) {
				tree[match], winner = winner, other
			}
			continue
		}
		// They are exchanged under a mask, since a branch would be mispredicted half of the time.
		_, less := bits.Sub64(other.prefix, winner.prefix, 0)
		prefixes, runs := (other.prefix^winner.prefix)&-less, (other.run^winner.run)&-less
		tree[match] = player{other.prefix ^ prefixes, other.run ^ runs}
		winner = player{winner.prefix ^ prefixes, winner.run ^ runs}
	}
	tree[0] = winner
}

// winsTie orders the next records of two runs, which have the same prefix.
func (m *merge) winsTie(run, other uint64) bool {
	a, b := &m.heads[run], &m.heads[other]
	if a.ended() || b.ended() {
		return !a.ended()
	}
	if m.order.Tie != nil {
		if c := m.order.Tie(a.records.At(a.at), b.records.At(b.at)); c != 0 {
			return c < 0
		}
	}
	return run < other
}

// next ends a batch where a run's does, since the refill overwrites the records that were picked from it.
func (m *merge) next() (record.Batch, error) {
	picked := m.picked[:0]
	run := m.tree[0].run
	h := &m.heads[run]
	for !h.ended() && len(picked) < m.batch.Len() {
		picked = append(picked, h.records.At(h.at))
		h.at++
		if h.at == h.records.Len() {
			break
		}
		m.replay(run)
		run = m.tree[0].run
		h = &m.heads[run]
	}
	m.picked = picked
	m.kind.Gather(m.batch, picked)
	if !h.ended() && h.at == h.records.Len() {
		if err := m.refill(h); err != nil {
			return record.Batch{}, err
		}
		m.replay(run)
	}
	return m.batch.Cut(0, len(picked)), nil
}

func (m *merge) close() {
	for _, h := range m.heads {
		h.reader.file.Close()
	}
	m.heads = nil
}
