package s3fs

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/iskra-go/iskra/internal/files/vfs"
)

const (
	// leastKeysPerEntry is the size of subdirectory below which naming them all takes about as many pages as listing their keys.
	leastKeysPerEntry = 4
	// groupPages is about the most that a group of subdirectories should fill. One that is larger is divided
	// by the next character, often in ten, so a lower limit would leave most pages nearly empty.
	groupPages = 4
	// leastGroups is how many listings a directory of very many subdirectories is divided into, at least.
	leastGroups = connections / 2
)

// A walk lists all the keys below a directory.
//
// Each page of a listing names the next, so one listing is serial. If the first page is not the last,
// a walk learns the names of the subdirectories, and lists them in parallel. Small ones are grouped by how
// their names start, as day=2026-03 covers a month, so that each does not cost a request. It relies only on what a prefix
// means. Cutting the keys into ranges would lose some on a server that does not list them in order.
type walk struct {
	*FS
	bucket string
	turns  chan struct{} // holds a token for each request in flight
}

// keysBelow gives the objects at any depth below dir, in no order.
func (f *FS) keysBelow(ctx context.Context, dir string) ([]vfs.Info, error) {
	o := parse(dir)
	w := walk{f, o.bucket, make(chan struct{}, connections)}
	keys, err := w.directory(ctx, o.prefix())
	return keys, explain(dir, err)
}

func (w walk) directory(ctx context.Context, prefix string) ([]vfs.Info, error) {
	pages := w.pages(prefix, nil)
	first, err := pages.next(ctx)
	if err != nil || !pages.more() {
		return first, err
	}
	entries := countEntries(first, w.path(prefix))
	// A directory bucket takes only whole directories as prefixes, and its first page is no sample of them.
	if len(first) <= entries*leastKeysPerEntry || isDirectoryBucket(w.bucket) {
		rest, err := pages.rest(ctx)
		return append(first, rest...), err
	}
	return w.inParallel(ctx, prefix, entries-1) // the last was cut short
}

// inParallel lists a directory in which about perPage whole subdirectories fit in a page.
func (w walk) inParallel(ctx context.Context, prefix string, perPage int) ([]vfs.Info, error) {
	entries, err := w.pages(prefix, new("/")).rest(ctx)
	if err != nil {
		return nil, err
	}
	dir := w.path(prefix)
	var names []string
	for _, e := range entries {
		if e.Dir {
			names = append(names, strings.TrimPrefix(e.Path+"/", dir))
		}
	}
	slices.Sort(names)
	starts := cover(slices.Compact(names), max(groupPages*perPage, len(names)/leastGroups))
	found := make([][]vfs.Info, len(starts))
	g, ctx := errgroup.WithContext(ctx)
	for i, start := range starts {
		g.Go(func() (err error) {
			found[i], err = w.group(ctx, prefix, start)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(entries, func(e vfs.Info) bool { return e.Dir })
	return append(files, slices.Concat(found...)...), nil
}

// group gives the keys in the subdirectories of prefix whose names have this start.
func (w walk) group(ctx context.Context, prefix, start string) ([]vfs.Info, error) {
	if strings.HasSuffix(start, "/") {
		return w.directory(ctx, prefix+start)
	}
	keys, err := w.pages(prefix+start, nil).rest(ctx)
	dir := w.path(prefix)
	isBeside := func(e vfs.Info) bool { return !strings.Contains(strings.TrimPrefix(e.Path, dir), "/") }
	return slices.DeleteFunc(keys, isBeside), err
}

func (w walk) pages(prefix string, delimiter *string) *pager {
	p := w.newPager(w.bucket, prefix, delimiter)
	p.turns = w.turns
	return p
}

func (w walk) path(key string) string { return object{bucket: w.bucket}.path(key) }

// countEntries counts the files and subdirectories of dir in which these keys lie.
func countEntries(keys []vfs.Info, dir string) int {
	names := map[string]bool{}
	for _, e := range keys {
		name, _, _ := strings.Cut(strings.TrimPrefix(e.Path, dir), "/")
		names[name] = true
	}
	return len(names)
}

// cover gives strings such that each name starts with exactly one, and at most size names with the same.
// The names are sorted and end in their only slash, so none is the start of another.
func cover(names []string, size int) (starts []string) {
	if len(names) == 0 {
		return nil
	}
	shared := sharedStart(names[0], names[len(names)-1])
	if len(names) <= max(size, 1) {
		return []string{shared}
	}
	for len(names) > 0 {
		_, width := utf8.DecodeRuneInString(names[0][len(shared):])
		start := names[0][:len(shared)+width]
		n := 1
		for n < len(names) && strings.HasPrefix(names[n], start) {
			n++
		}
		starts = append(starts, cover(names[:n], size)...)
		names = names[n:]
	}
	return starts
}

// sharedStart never ends inside a character, since a prefix must be valid UTF-8.
func sharedStart(a, b string) string {
	n := 0
	for n < len(a) {
		_, width := utf8.DecodeRuneInString(a[n:])
		if !strings.HasPrefix(b[n:], a[n:n+width]) {
			break
		}
		n += width
	}
	return a[:n]
}
