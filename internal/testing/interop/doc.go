// Package interop holds the tests in which DuckDB and Spark read what iskra writes, and write
// Parquet for iskra to read. They need both programs; .ci/suites/interop installs and runs them.
package interop
