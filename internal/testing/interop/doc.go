// Package interop holds the tests in which DuckDB, Spark and pyarrow read what iskra writes, and write
// Parquet for iskra to read. They need all three; .ci/suites/interop installs and runs them.
package interop
