//go:build !unix

package checkpoint

import "os"

// lock does nothing here, so a lease rests on its renewals alone.
func lock(*os.File) (taken bool) { return false }
