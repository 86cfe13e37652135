package listing

// A Selector rules out column=value directories. It is never asked about an Outer one, which a file's
// own column may override. Its methods run in the driver, and may be called concurrently.
type Selector interface {
	// TestsColumn reports whether a directory with this name for its column could be skipped.
	TestsColumn(name string) bool
	// SkipsDirectory reports whether a record that got this column from its path would be rejected.
	// In doubt, as when the value cannot be parsed, it says no.
	SkipsDirectory(Column) bool
}
