// Package metrics holds the figures that a task keeps about itself.
package metrics

import "time"

// Task belongs to the goroutine that runs the task, which updates it once for each batch.
type Task struct {
	RunTime time.Duration `json:"runTime,omitempty"`

	InputBytes    int64 `json:"inputBytes,omitempty"`
	InputRecords  int64 `json:"inputRecords,omitempty"`
	OutputBytes   int64 `json:"outputBytes,omitempty"`
	OutputRecords int64 `json:"outputRecords,omitempty"`

	// What fileio.Where left out: records that were tested, and the parts of Parquet files that were not read.
	SkippedRecords   int64 `json:"skippedRecords,omitempty"`
	SkippedRowGroups int64 `json:"skippedRowGroups,omitempty"`
	SkippedPages     int64 `json:"skippedPages,omitempty"`

	// What a map task gave to its combiner, and how much of that passed uncombined since keys seldom repeated.
	CombinerRecords   int64 `json:"combinerRecords,omitempty"`
	UncombinedRecords int64 `json:"uncombinedRecords,omitempty"`

	ShuffleWriteBytes   int64         `json:"shuffleWriteBytes,omitempty"`
	ShuffleWriteRecords int64         `json:"shuffleWriteRecords,omitempty"`
	ShuffleLocalBytes   int64         `json:"shuffleLocalBytes,omitempty"`
	ShuffleRemoteBytes  int64         `json:"shuffleRemoteBytes,omitempty"`
	ShuffleReadRecords  int64         `json:"shuffleReadRecords,omitempty"`
	FetchWait           time.Duration `json:"fetchWait,omitempty"`

	Spills      int64 `json:"spills,omitempty"`
	SpillBytes  int64 `json:"spillBytes,omitempty"`
	PeakMemory  int64 `json:"peakMemory,omitempty"`
	ResultBytes int64 `json:"resultBytes,omitempty"`

	// BorrowedMemory is the most that the task held of what idle slots lent.
	BorrowedMemory int64 `json:"borrowedMemory,omitempty"`

	// HeavyKeys are the keys that made up a large share of what a map task wrote.
	HeavyKeys []HeavyKey `json:"heavyKeys,omitempty"`
}

// HeavyKey is a key as text, the reduce partition that it went to, and an estimate of its records.
type HeavyKey struct {
	Key       string `json:"key"`
	Partition int    `json:"partition"`
	Records   int64  `json:"records"`
}
