// Package fileio holds the options that all file formats share, and carries formats of the user's own.
//
// A path is a file, a directory or a glob, local or with a registered scheme such as s3://.
// A directory stands for all files below it, but those whose names start with _ or a dot.
// A glob may use *, ?, [a-z], {a,b} and, for any number of directories, **. A relative path
// is relative to the driver's working directory.
//
// Files are listed once, when an action first needs them. A path that matches nothing is an
// error, and so is a file that changes after that. Files compressed with gzip, bzip2 or zstd are
// recognised by their contents. Output appears whole, with a _SUCCESS file, or not at all.
//
// An option that a format does not know is an error, never ignored.
package fileio

import (
	"slices"

	"github.com/iskra-go/iskra/internal/files/format"
)

// ReadOption configures a Read function of any format.
type ReadOption interface{ format.ReadOption }

// WriteOption configures a Write function of any format.
type WriteOption interface{ format.WriteOption }

const (
	also        format.Key[[]string]              = "fileio.Also"
	splitSize   format.Key[int64]                 = "fileio.SplitSize"
	onBadRecord format.Key[func(BadRecord) error] = "fileio.OnBadRecord"
	overwrite   format.Key[struct{}]              = "fileio.Overwrite"
)

// Also reads further paths into the same RDD.
func Also(paths ...string) ReadOption { return also.Read(slices.Clone(paths)) }

// SplitSize is the most bytes of a splittable file that one partition covers. It never changes the records.
// Smaller files are packed together up to the same size. By default each slot gets an equal share of
// the input, in partitions of at most 128 MiB.
func SplitSize(bytes int64) ReadOption { return splitSize.Read(bytes) }

// BadRecord is a record that could not be parsed.
type BadRecord struct {
	Path string
	// Offset is where the record starts in the decompressed file. For Parquet it is the row's number, from 0.
	Offset int64
	Text   string
	Err    error
}

// OnBadRecord runs in the task. Returning nil skips the record. Without this option the job fails.
// Like any function given to a transformation, f is copied; an accumulator can count the records.
func OnBadRecord(f func(BadRecord) error) ReadOption { return onBadRecord.Read(f) }

// Overwrite replaces the directory's contents once the new output is whole.
// Without it, a directory that holds anything is an error. One that holds the job's own input always is.
func Overwrite() WriteOption { return overwrite.Write(struct{}{}) }

// Compression is "none", "gzip", "zstd" or, for Parquet, "snappy".
func Compression(name string) WriteOption { return format.Compression.Write(name) }

// PartitionBy writes Hive-style column=value directories, by column name. As in Spark,
// those columns are left out of the files and come back from the path on reading.
func PartitionBy(columns ...string) WriteOption {
	return format.PartitionBy.Write(slices.Clone(columns))
}
