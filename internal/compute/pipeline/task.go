package pipeline

import "github.com/iskra-go/iskra/internal/encoding/closure"

// Task is a [Call] as the user's function sees it. The public Task is defined as this type,
// which gives it none of the methods, so a pointer to either converts to a pointer to the other.
type Task struct {
	_    closure.Anchored
	call any // *Call; see [host]
}

// Public gives the call's handle for the user.
func (c *Call) Public() *Task { return &Task{call: c} }

// CallOf gives the call that t stands for.
func CallOf(t *Task) *Call { return t.call.(*Call) }
