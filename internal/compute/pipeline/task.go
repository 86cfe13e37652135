package pipeline

import "github.com/iskra-go/iskra/internal/encoding/closure"

// Task is a [Call] as the user's function sees it. The public Task is defined as this type,
// which gives it none of the methods, so a pointer to either converts to a pointer to the other.
type Task struct {
	_    closure.Anchored
	call *Call
}

// Public gives the call's handle for the user.
func (c *Call) Public() *Task { return &Task{call: c} }

// Call is the call that t stands for.
func (t *Task) Call() *Call { return t.call }
