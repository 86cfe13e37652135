package stage

import (
	"encoding/json"
	"testing"
)

func TestStoredNamesDoNotChange(t *testing.T) {
	var outcomes []Outcome
	for _, o := range []Outcome{Succeeded, Failed, Fatal, DiskFull, FetchFailed, Interrupted, Cancelled, Abandoned, Recalled, Lost} {
		outcomes = append(outcomes, o.Summary())
	}
	got, err := json.Marshal([]any{outcomes, []Locality{ProcessLocal, HostLocal, NoPreference, RackLocal, AnyHost}})
	const want = `[["succeeded","failed","failed","failed","fetchFailed","fetchFailed","cancelled","cancelled","recalled","lost"],` +
		`["process","host","","rack","any"]]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
