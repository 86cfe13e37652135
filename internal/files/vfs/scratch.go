package vfs

import "context"

// roomForParts is the share of memory from which a task holds the parts of an upload in memory: twice their size.
const roomForParts = 32 << 20

type scratchKey struct{}

// ForTask gives the context in which a task creates files. An object store must keep each part of a file until the
// server has it. If the task's share of memory is too small for that, it keeps them in dir.
func ForTask(ctx context.Context, share int64, dir string) context.Context {
	if share >= roomForParts {
		return ctx
	}
	return context.WithValue(ctx, scratchKey{}, dir)
}

// Scratch is where a writer keeps what it has yet to send. It is empty if memory will do.
func Scratch(ctx context.Context) string {
	dir, _ := ctx.Value(scratchKey{}).(string)
	return dir
}
