package vfs

import "context"

type attachedKey struct{}

// Detach gives the context for a step that must be tried even though ctx ends, such as undoing a commit.
// It is never cancelled, so no request is cut off with its outcome unknown. But once ctx has ended
// the step is [Hurried], so that a store that is down does not hold up the cancellation.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), attachedKey{}, ctx)
}

// Hurried reports whether a context that ctx was detached from has ended. An FS then waits out no outage.
func Hurried(ctx context.Context) bool {
	attached, ok := ctx.Value(attachedKey{}).(context.Context)
	return ok && (attached.Err() != nil || Hurried(attached))
}
