// Package jsonio reads and writes JSON Lines, with encoding/json's tags and rules.
//
// Each line holds one value, and blank lines are skipped. A line that does not fit the record
// type, or that is not UTF-8, is a bad record: see [fileio.OnBadRecord].
package jsonio

import (
	"context"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/files/format"
	"github.com/iskra-go/iskra/internal/files/format/json"
)

// Read decodes each line of the files that path names into a T, as json.Unmarshal would.
// A column=value directory sets the field or map key of that name.
func Read[T any](app *iskra.App, path string, opts ...fileio.ReadOption) iskra.RDD[T] {
	return fileio.Read[T](app, path, nil, format.ReadAs(json.NewReader[T], opts)...)
}

// Write writes each record as a line, in part-*.jsonl files, and then _SUCCESS.
func Write[T any](ctx context.Context, r iskra.RDD[T], dir string, opts ...fileio.WriteOption) error {
	return fileio.Write(ctx, r, dir, "", nil, format.WriteAs(json.NewWriter[T], opts)...)
}
