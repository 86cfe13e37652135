package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// A timeline merges neighbouring tasks that are too short to see, so that it has about this many bars at most.
const (
	barsInLane = 400
	barsInAll  = 8000
	maxLanes   = 64 // for one executor
)

// Timeline is a stage's tasks, laid out by executor and core. Its times count from Start.
type Timeline struct {
	Start     time.Time          `json:"startTime"`
	Duration  Millis             `json:"duration"`
	Executors []TimelineExecutor `json:"executors"`
}

// TimelineExecutor has a lane for each core that was in use at once.
type TimelineExecutor struct {
	ID    ident.Executor `json:"executorId"`
	Host  string         `json:"host"`
	Lanes [][]Bar        `json:"lanes"`
}

// Bar is a task, or several in a row with the same status.
type Bar struct {
	Start     Millis     `json:"start"`
	End       Millis     `json:"end"`
	FetchWait Millis     `json:"shuffleFetchWaitTime,omitempty"`
	Status    string     `json:"status"`
	Tasks     int        `json:"numTasks"`
	Task      ident.Task `json:"taskId"` // the first
	Partition int32      `json:"partitionId"`
}

// Timeline lays out the tasks of a stage, if the stage is remembered.
func (s *Store) Timeline(id ident.Stage) (Timeline, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.stages[id]
	if st == nil {
		return Timeline{}, false
	}
	t := Timeline{Start: st.started, Duration: s.span(st.started, st.ended), Executors: []TimelineExecutor{}}
	inProgress := s.runningRows(st)
	bars := make([][]Bar, len(st.places))
	for _, rows := range [][]row{st.rows, inProgress} {
		for i := range rows {
			r := &rows[i]
			end := Millis(r.launched-st.started.UnixNano()) + r.duration
			t.Duration = max(t.Duration, end)
			// A task may have waited in its executor's queue, so its run is measured back from its end.
			bars[r.place] = append(bars[r.place], Bar{
				Start: max(0, end-r.runTime()), End: end, FetchWait: r.FetchWait,
				Status: stateNames[r.state], Tasks: 1, Task: r.id, Partition: r.partition,
			})
		}
	}
	var lanes int
	for _, p := range st.places {
		lanes += min(p.cores, maxLanes)
	}
	grain := t.Duration / Millis(max(1, min(barsInLane, barsInAll/max(1, lanes))))
	for _, i := range st.placesInOrder() {
		p := st.places[i]
		if len(bars[i]) > 0 {
			t.Executors = append(t.Executors, TimelineExecutor{p.executor, p.host, layOut(bars[i], min(p.cores, maxLanes), grain)})
		}
	}
	return t, true
}

// layOut puts each bar in the lane that has been free the longest. Reports come in batches, so
// more tasks can seem to overlap than there are cores; they are then drawn overlapping.
func layOut(bars []Bar, cores int, grain Millis) [][]Bar {
	slices.SortFunc(bars, func(a, b Bar) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Task, b.Task)) })
	var lanes [][]Bar
	for _, b := range bars {
		var lane int
		var last *Bar
		for i, l := range lanes {
			if end := &l[len(l)-1]; last == nil || end.End < last.End {
				lane, last = i, end
			}
		}
		switch {
		case last == nil || last.End > b.Start && len(lanes) < cores:
			lanes = append(lanes, []Bar{b})
		case b.End-last.Start <= grain && b.Status == last.Status:
			last.End = max(last.End, b.End)
			last.FetchWait += b.FetchWait
			last.Tasks++
		default:
			lanes[lane] = append(lanes[lane], b)
		}
	}
	return lanes
}
