package protocol

import (
	"testing"

	"github.com/iskra-go/iskra/internal/stage"
)

func TestOutcomesKeepTheirNumbers(t *testing.T) {
	released := []stage.Outcome{
		stage.Succeeded, stage.Failed, stage.Fatal, stage.FetchFailed, stage.Interrupted,
		stage.DiskFull, stage.Cancelled, stage.Abandoned, stage.Recalled,
	}
	for number, want := range released {
		end := &TaskEnd{Outcome: EncodeOutcome(want)}
		got, err := end.DecodeOutcome()
		if int(end.Outcome) != number || got != want || err != nil {
			t.Errorf("%v is sent as %d and read as %v, %v; want the number %d", want, end.Outcome, got, err, number)
		}
	}
	unknown := &TaskEnd{Outcome: uint32(len(released))}
	if got, err := unknown.DecodeOutcome(); got != stage.Fatal || err == nil {
		t.Errorf("an unknown number is read as %v, %v", got, err)
	}
}
