// Package browser holds only tests: of the UI over real applications, through its API and in a browser.
package browser
