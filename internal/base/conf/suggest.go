package conf

import (
	"fmt"
	"strings"

	"github.com/hbollon/go-edlib"
)

func unknownKey(key string) error {
	// Spark's spelling (spark.task.maxFailures) and the environment's both lead to ours.
	letters := squash(key)
	for _, prefix := range []string{"spark", "iskra"} {
		letters = strings.TrimPrefix(letters, prefix)
	}
	letters = strings.TrimSuffix(letters, "enabled")
	if near, d := nearest(letters); d <= max(2, len(letters)/2) {
		return fmt.Errorf("setting %s: there is no such setting; did you mean %s?", key, near)
	}
	return fmt.Errorf("setting %s: there is no such setting; docs/settings.md lists them all", key)
}

// misspeltVariable returns nil unless name is all but a setting's variable:
// users keep variables of their own, such as ISKRA_HOME, under the same prefix.
func misspeltVariable(name string) error {
	letters := squash(strings.TrimPrefix(name, envPrefix))
	if near, d := nearest(letters); d <= min(2, len(letters)/6) {
		return fmt.Errorf("environment variable %s names no setting; did you mean %s (%s)?", name, EnvName(near), near)
	}
	return nil
}

// squash keeps only the letters and digits of s, in lower case.
func squash(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(s))
}

// nearest returns the key that the fewest edits lead to. A swap of neighbours counts as one edit,
// as it does not in plain Levenshtein distance, so that ISKRA_MASTRE is caught.
func nearest(letters string) (key string, edits int) {
	const longest = 100 // bounds the work; no key comes near it
	letters = letters[:min(len(letters), longest)]
	edits = longest + 1
	for _, k := range Keys() {
		if d := edlib.OSADamerauLevenshteinDistance(letters, squash(k)); d < edits {
			key, edits = k, d
		}
	}
	return key, edits
}
