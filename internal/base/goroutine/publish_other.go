//go:build race || !amd64

package goroutine

import "sync/atomic"

// Publish stores v so that whoever loads it atomically also sees the caller's earlier stores.
func Publish(p *int64, v int64) { atomic.StoreInt64(p, v) }
