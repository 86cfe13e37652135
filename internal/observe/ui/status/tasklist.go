package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
)

// Task is a task as the API shows it.
type Task struct {
	ID           ident.Task     `json:"taskId"`
	Partition    int32          `json:"partitionId"`
	Attempt      int32          `json:"attempt"`
	StageAttempt int32          `json:"stageAttemptId"`
	Launched     time.Time      `json:"launchTime"`
	Duration     Millis         `json:"duration"`
	Executor     ident.Executor `json:"executorId"`
	Host         string         `json:"host"`
	Status       string         `json:"status"`
	Locality     string         `json:"taskLocality"`
	Speculative  bool           `json:"speculative"`
	Error        string         `json:"errorMessage,omitempty"`
	Metrics      Metrics        `json:"taskMetrics"`
}

// TaskQuery picks a page of a stage's tasks.
type TaskQuery struct {
	Offset, Length int
	// SortBy is the JSON name of a figure, with "-" before it for descending order. The default is taskId.
	SortBy string
	// Status, if set, is the only one wanted.
	Status string
}

// figures are those that have quantiles, by their JSON names.
func figures() map[string]func(*row) int64 {
	return map[string]func(*row) int64{
		"duration":             func(r *row) int64 { return int64(r.duration) },
		"executorRunTime":      func(r *row) int64 { return int64(r.runTime()) },
		"schedulerDelay":       func(r *row) int64 { return int64(r.duration - r.runTime()) },
		"shuffleFetchWaitTime": func(r *row) int64 { return int64(r.FetchWait) },
		"inputBytes":           func(r *row) int64 { return r.InputBytes },
		"inputRecords":         func(r *row) int64 { return r.InputRecords },
		"skippedRecords":       func(r *row) int64 { return r.SkippedRecords },
		"skippedRowGroups":     func(r *row) int64 { return r.SkippedRowGroups },
		"skippedPages":         func(r *row) int64 { return r.SkippedPages },
		"combinerRecords":      func(r *row) int64 { return r.CombinerRecords },
		"uncombinedRecords":    func(r *row) int64 { return r.UncombinedRecords },
		"outputBytes":          func(r *row) int64 { return r.OutputBytes },
		"shuffleReadBytes":     func(r *row) int64 { return r.ShuffleReadBytes },
		"shuffleReadRecords":   func(r *row) int64 { return r.ShuffleReadRecords },
		"shuffleWriteBytes":    func(r *row) int64 { return r.ShuffleWriteBytes },
		"shuffleWriteRecords":  func(r *row) int64 { return r.ShuffleWriteRecords },
		"diskBytesSpilled":     func(r *row) int64 { return r.SpillBytes },
		"peakExecutionMemory":  func(r *row) int64 { return r.PeakMemory },
	}
}

// runTime is the task's own measure if it has reported one, and otherwise the time since its launch.
func (r *row) runTime() Millis {
	if r.RunTime > 0 {
		return min(r.RunTime, r.duration)
	}
	return r.duration
}

// Tasks gives a page of the tasks that are remembered. Its only errors are in the query.
func (s *Store) Tasks(id ident.Stage, q TaskQuery) ([]Task, error) {
	keys := figures()
	keys["taskId"] = func(r *row) int64 { return int64(r.id) }
	keys["partitionId"] = func(r *row) int64 { return int64(r.partition) }
	keys["launchTime"] = func(r *row) int64 { return r.launched }
	keys["status"] = func(r *row) int64 { return int64(r.state) }
	name, descending := strings.CutPrefix(cmp.Or(q.SortBy, "taskId"), "-")
	key := keys[name]
	if key == nil {
		return nil, fmt.Errorf("cannot sort by %q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(keys)), ", "))
	}
	state := slices.Index(stateNames[:], strings.ToUpper(q.Status))
	if state < 0 && q.Status != "" {
		return nil, fmt.Errorf("no task has the status %q; use one of %s", q.Status, strings.Join(stateNames[:], ", "))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	page := []Task{}
	st := s.stages[id]
	if st == nil {
		return page, nil
	}
	type keyed struct {
		key int64
		*row
	}
	var matches []keyed
	for _, rows := range [][]row{st.rows, s.runningRows(st)} {
		for i := range rows {
			if r := &rows[i]; state < 0 || int(r.state) == state {
				matches = append(matches, keyed{key(r), r})
			}
		}
	}
	slices.SortFunc(matches, func(a, b keyed) int {
		switch {
		case a.key == b.key:
			return cmp.Compare(a.id, b.id)
		case descending:
			return cmp.Compare(b.key, a.key)
		}
		return cmp.Compare(a.key, b.key)
	})
	rest := matches[min(q.Offset, len(matches)):]
	for _, m := range rest[:min(q.Length, len(rest))] {
		page = append(page, st.taskView(m.row))
	}
	return page, nil
}

func (st *stageState) taskView(r *row) Task {
	p := st.places[r.place]
	t := Task{
		ID: r.id, Partition: r.partition, Attempt: r.attempt, StageAttempt: r.stageAttempt,
		Launched: time.Unix(0, r.launched).UTC(), Duration: r.duration, Executor: p.executor, Host: p.host,
		Status: stateNames[r.state], Locality: localities[r.locality].name, Speculative: r.speculative, Metrics: r.Metrics,
	}
	if r.failure > 0 {
		t.Error = st.failures[r.failure-1].Error
	}
	return t
}
