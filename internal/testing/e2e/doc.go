// Package e2e holds the tests that need a whole application: the public API, a driver, and
// executors that are real processes. Those named by number are the fault scenarios.
package e2e
