// Package e2e holds the tests that need a whole application: the public API, a driver, and
// executors that are real processes.
package e2e
