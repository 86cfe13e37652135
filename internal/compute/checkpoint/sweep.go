package checkpoint

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

const (
	// expiry is far longer than any outage or pause that an application survives. To wait
	// costs only space, while to remove a live application's checkpoints would fail it.
	expiry = 7 * 24 * time.Hour
	// appPrefix starts every application's id.
	appPrefix = "app-"
)

// sweep removes the directories in parent whose leases have expired. The time is that of the
// caller's own fresh lease, so only the store's clock matters. What fails waits for the next sweep.
func sweep(ctx context.Context, fsys vfs.FS, parent, own string) {
	now, err := fsys.Modified(ctx, leaseOf(parent, own))
	if err != nil {
		return
	}
	entries, err := fsys.List(ctx, parent)
	if err != nil {
		return
	}
	for _, e := range entries {
		name, isLease := strings.CutPrefix(vfs.Base(e.Path), leasePrefix)
		if !isLease || !strings.HasPrefix(name, appPrefix) || !expired(ctx, fsys, e, now) {
			continue
		}
		// The lease goes last, so that a sweep that is cut short is taken up again.
		if removeDir(ctx, fsys, vfs.Join(parent, name)) == nil {
			_ = fsys.Remove(ctx, e.Path)
		}
	}
}

// expired is false in any doubt.
func expired(ctx context.Context, fsys vfs.FS, lease vfs.Info, now time.Time) bool {
	renewed, err := fsys.Modified(ctx, lease.Path)
	if err != nil || now.Sub(renewed) < expiry {
		return false
	}
	text, err := vfs.ReadAt(ctx, lease, 0, len(leaseText)+1)
	if err != nil || string(text) != leaseText {
		return false
	}
	if !vfs.IsLocal(lease.Path) {
		return true
	}
	f, err := os.OpenFile(lease.Path, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return !lock(f)
}

func removeDir(ctx context.Context, fsys vfs.FS, dir string) error {
	if store, ok := fsys.(vfs.ObjectStore); ok {
		// The files matter more, and listing uploads takes a permission of its own.
		_ = store.AbortUploads(ctx, dir, func(string) bool { return true })
	}
	return fsys.RemoveAll(ctx, dir)
}
