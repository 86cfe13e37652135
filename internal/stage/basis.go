package stage

import (
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/site"
)

// Basis says what a kept value was computed from.
//
// Some operators need the result of a job of their own: a checkpoint's files, a broadcast join's table,
// the offsets of an index. That result is kept in the node's body, where no rollback can drop it. So
// the scheduler notes the versions of the data that the job read, and refuses a later job that would
// put the value together with another version of any of it.
type Basis struct {
	Site site.Site
	// What names the value in errors.
	What string
	// Renewable says that the value describes its operator's input, and is to follow it. All that the
	// operator has made is dropped when any of the input changes, so the value can then be computed again.
	Renewable bool
	// Versions is set by the scheduler when the job ends, and never changes after that.
	Versions map[Source]int
}

// Source is data that can be rolled back: a shuffle, or else a persisted RDD.
type Source struct {
	Shuffle ident.Shuffle
	RDD     ident.RDD
}
