package iskra

import (
	"context"
	"log/slog"

	"github.com/iskra-go/iskra/internal/compute/pipeline"
)

// Task is one attempt at one partition.
type Task pipeline.Task

func (t *Task) running() *pipeline.Call { return (*pipeline.Task)(t).Call() }

// Context is cancelled when the attempt's result is no longer wanted.
func (t *Task) Context() context.Context { return t.running().Ctx }

// Partition is the index, from 0, of the partition that the function was called for.
func (t *Task) Partition() int { return t.running().Partition }

// ID is unique to this attempt in the application.
func (t *Task) ID() int64 { return int64(t.running().Task().ID) }

// Attempt counts the partition's earlier attempts in this stage.
func (t *Task) Attempt() int { return t.running().Task().Attempt }

// Logger writes to the executor's log, labelled with the task.
func (t *Task) Logger() *slog.Logger { return t.running().Task().Logger() }
