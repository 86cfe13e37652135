// Package textio reads and writes lines.
//
// Package [fileio] describes paths, compression and the options that all formats share.
package textio

import (
	"context"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/text"
	"github.com/iskra-go/iskra/internal/plan"
	"github.com/iskra-go/iskra/internal/plan/fileplan"
)

// Read returns an RDD of the lines of the files that path names, in order.
//
// LF, CRLF and CR each end a line, and a leading byte order mark is dropped.
// A line of more than 64 MiB is a bad record.
//
// Lines share large read buffers. The engine's own caches and tables copy the strings that they
// keep; a function that keeps a few lines out of many should call strings.Clone.
func Read(app *iskra.App, path string, opts ...fileio.ReadOption) iskra.RDD[string] {
	var r iskra.RDD[string]
	*plan.Of(&r) = fileplan.Read((*plan.App)(app), text.Format{}, record.TypeOf[string](), path, format.ReadOptions(opts))
	return r
}

// Delimiter sets the string that ends a record, in place of LF, CRLF and CR.
func Delimiter(s string) fileio.ReadOption { return text.Delimiter.Read(s) }

// Write writes each partition of r to a part-* file in dir, and then writes _SUCCESS.
// Each record is followed by LF, and the files' names sort in the order of their partitions.
func Write(ctx context.Context, r iskra.RDD[string], dir string, opts ...fileio.WriteOption) error {
	return fileplan.Write(ctx, text.Format{}, *plan.Of(&r), dir, format.WriteOptions(opts))
}
