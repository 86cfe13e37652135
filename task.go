package iskra

import (
	"context"
	"log/slog"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
)

// Task is one attempt at one partition.
type Task pipeline.Task

func callOf(t *Task) *pipeline.Call { return pipeline.CallOf((*pipeline.Task)(t)) }

// Context is cancelled when the attempt's result is no longer wanted.
//
//go:noinline
func (t *Task) Context() context.Context { return callOf(t).Ctx }

// Partition is the index, from 0, of the partition that the function was called for.
//
//go:noinline
func (t *Task) Partition() int { return callOf(t).Partition }

// ID is unique to this attempt in the application.
//
//go:noinline
func (t *Task) ID() int64 { return int64(callOf(t).Task().ID) }

// Attempt counts the partition's earlier attempts in this stage.
//
//go:noinline
func (t *Task) Attempt() int { return callOf(t).Task().Attempt }

// Logger writes to the executor's log, labelled with the task.
//
//go:noinline
func (t *Task) Logger() *slog.Logger { return callOf(t).Task().Logger() }
