package memory

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func lender(t *testing.T, slots int) *Manager {
	m := New(1<<30, 0.5, slots)
	t.Cleanup(m.Close)
	m.Lend()
	return m
}

func TestALoanIsGivenBackWithoutAnyoneWaiting(t *testing.T) {
	m := lender(t, 8)
	first := m.Task()
	share, alone := first.Share(), first.Limit()
	if alone < m.Budget()/2 || !first.Reserve(alone) || first.Reserve(1) {
		t.Fatalf("a task alone may hold %d of %d", alone, m.Budget())
	}
	var others []*Task
	for range 7 {
		others = append(others, m.Task())
	}
	if first.Limit() != share || others[0].Limit() != share/4 {
		t.Errorf("with a share of %d, the borrower may hold %d and a newcomer %d", share, first.Limit(), others[0].Limit())
	}
	first.Release(alone - share)
	for _, task := range others {
		if !task.Reserve(share) || task.Borrowed() != 0 {
			t.Errorf("after the loan, a task may hold %d of its %d and has borrowed %d", task.Limit(), share, task.Borrowed())
		}
		defer task.Close()
	}
	if first.Borrowed() != alone-share {
		t.Errorf("%d bytes were borrowed, and %d are reported", alone-share, first.Borrowed())
	}
}

func TestTasksThatNeverGiveBackStayWithinTheShares(t *testing.T) {
	const slots = 6
	m, rnd := lender(t, slots), rand.New(rand.NewPCG(1, 2))
	var tasks []*Task
	for step := range 20_000 {
		switch i := rnd.IntN(slots); {
		case i >= len(tasks):
			tasks = append(tasks, m.Task())
		case rnd.IntN(2) == 0:
			tasks[i].Close()
			tasks = slices.Delete(tasks, i, i+1)
		default:
			room := max(tasks[i].Limit()-tasks[i].Held(), 0)
			tasks[i].Force(room >> rnd.IntN(2))
		}
		if work, _ := m.Usage(); work > slots*m.share() {
			t.Fatalf("step %d: %d tasks hold %d, and the shares come to %d", step, len(tasks), work, slots*m.share())
		}
	}
}
