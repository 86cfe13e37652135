// Package e2e holds only tests: of the UI over real applications, through its API and in a browser.
package e2e
