package status

import (
	"strconv"
	"time"

	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/stage"
)

// Millis is a duration that JSON shows in milliseconds, as Spark's API does, but with a fraction.
type Millis time.Duration

// MarshalJSON rounds to the microsecond.
func (m Millis) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(time.Duration(m).Microseconds())/1000, 'f', -1, 64), nil
}

// Metrics are the figures of a task, or their sums.
type Metrics struct {
	RunTime             Millis `json:"executorRunTime"`
	InputBytes          int64  `json:"inputBytes"`
	InputRecords        int64  `json:"inputRecords"`
	SkippedRecords      int64  `json:"skippedRecords,omitempty"`
	SkippedRowGroups    int64  `json:"skippedRowGroups,omitempty"`
	SkippedPages        int64  `json:"skippedPages,omitempty"`
	CombinerRecords     int64  `json:"combinerRecords,omitempty"`
	UncombinedRecords   int64  `json:"uncombinedRecords,omitempty"`
	OutputBytes         int64  `json:"outputBytes"`
	OutputRecords       int64  `json:"outputRecords"`
	ShuffleReadBytes    int64  `json:"shuffleReadBytes"`
	ShuffleRemoteBytes  int64  `json:"shuffleRemoteBytesRead"`
	ShuffleReadRecords  int64  `json:"shuffleReadRecords"`
	FetchWait           Millis `json:"shuffleFetchWaitTime"`
	ShuffleWriteBytes   int64  `json:"shuffleWriteBytes"`
	ShuffleWriteRecords int64  `json:"shuffleWriteRecords"`
	SpillBytes          int64  `json:"diskBytesSpilled"`
	ResultBytes         int64  `json:"resultSize"`
	PeakMemory          int64  `json:"peakExecutionMemory"`      // of several tasks, the highest
	BorrowedMemory      int64  `json:"borrowedMemory,omitempty"` // likewise
}

func metricsOf(m *metrics.Task) Metrics {
	return Metrics{
		RunTime: Millis(m.RunTime), InputBytes: m.InputBytes, InputRecords: m.InputRecords,
		SkippedRecords: m.SkippedRecords, SkippedRowGroups: m.SkippedRowGroups, SkippedPages: m.SkippedPages,
		CombinerRecords: m.CombinerRecords, UncombinedRecords: m.UncombinedRecords,
		OutputBytes: m.OutputBytes, OutputRecords: m.OutputRecords,
		ShuffleReadBytes: m.ShuffleLocalBytes + m.ShuffleRemoteBytes, ShuffleRemoteBytes: m.ShuffleRemoteBytes,
		ShuffleReadRecords: m.ShuffleReadRecords, FetchWait: Millis(m.FetchWait),
		ShuffleWriteBytes: m.ShuffleWriteBytes, ShuffleWriteRecords: m.ShuffleWriteRecords,
		SpillBytes: m.SpillBytes, ResultBytes: m.ResultBytes, PeakMemory: m.PeakMemory, BorrowedMemory: m.BorrowedMemory,
	}
}

// Totals sum a set of ended tasks, whatever their outcome.
type Totals struct {
	Complete int64 `json:"numCompleteTasks"`
	Failed   int64 `json:"numFailedTasks"`
	Killed   int64 `json:"numKilledTasks"`
	Metrics
}

func (t *Totals) add(outcome stage.Outcome, m *Metrics) {
	switch outcome {
	case stage.Succeeded:
		t.Complete++
	case stage.Cancelled:
		t.Killed++
	default:
		t.Failed++
	}
	t.RunTime += m.RunTime
	t.InputBytes += m.InputBytes
	t.InputRecords += m.InputRecords
	t.SkippedRecords += m.SkippedRecords
	t.SkippedRowGroups += m.SkippedRowGroups
	t.SkippedPages += m.SkippedPages
	t.CombinerRecords += m.CombinerRecords
	t.UncombinedRecords += m.UncombinedRecords
	t.OutputBytes += m.OutputBytes
	t.OutputRecords += m.OutputRecords
	t.ShuffleReadBytes += m.ShuffleReadBytes
	t.ShuffleRemoteBytes += m.ShuffleRemoteBytes
	t.ShuffleReadRecords += m.ShuffleReadRecords
	t.FetchWait += m.FetchWait
	t.ShuffleWriteBytes += m.ShuffleWriteBytes
	t.ShuffleWriteRecords += m.ShuffleWriteRecords
	t.SpillBytes += m.SpillBytes
	t.ResultBytes += m.ResultBytes
	t.PeakMemory = max(t.PeakMemory, m.PeakMemory)
	t.BorrowedMemory = max(t.BorrowedMemory, m.BorrowedMemory)
}
