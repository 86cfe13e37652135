package where

import (
	"fmt"
	"strings"
)

// Skipped is what the driver left out of a read before any task ran. Tasks count their own in their metrics.
type Skipped struct {
	// Directories does not count those below one that was skipped, which nobody saw.
	Directories int
	RowGroups   int
}

// String is as Explain shows it, and empty if nothing was skipped.
func (s Skipped) String() string {
	var parts []string
	add := func(n int, one, several string) {
		if n == 1 {
			parts = append(parts, "1 "+one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", n, several))
		}
	}
	add(s.Directories, "directory", "directories")
	add(s.RowGroups, "row group", "row groups")
	if len(parts) == 0 {
		return ""
	}
	return "skipped " + strings.Join(parts, " and ")
}
