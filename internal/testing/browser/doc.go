// Package browser holds only tests: of the UI over real applications, through its API and in a browser.
//
// .ci/suites/browser runs those that need Chromium. With -screenshots DIR it saves every page, light and dark.
package browser
