package shuffle_test

import (
	"os"
	"testing"

	"github.com/iskra-go/iskra/internal/store/mapout"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

// Every output here has the same shape, so only what the driver registered can tell them apart.
func TestOnlyTheRegisteredOutputIsRead(t *testing.T) {
	write := func(j *job, e *Executor, m int, seed uint64) *mapout.Status {
		return j.write(e, m, piece{0, Noise(seed, 100)}, piece{0, Noise(seed+1, 100)})
	}
	// Each source writes an output, and gives the executor that holds it and its files' name.
	sources := map[string]func(t *testing.T, j *job, a *Executor) (*Executor, string){
		"another application": func(t *testing.T, _ *job, _ *Executor) (*Executor, string) {
			other := New(t)
			a, j := other.Add("a"), newJob(t, other, 2, 1)
			j.attempts = 9
			write(j, a, 0, 10)
			return a, "shuffle-1-0-10"
		},
		"another attempt": func(_ *testing.T, j *job, a *Executor) (*Executor, string) {
			write(j, a, 0, 10)
			return a, "shuffle-1-0-2"
		},
		"another map": func(_ *testing.T, _ *job, a *Executor) (*Executor, string) { return a, "shuffle-1-1-1" },
	}
	swaps := map[string][]string{"both files": {".data", ".index"}, "data": {".data"}, "index": {".index"}}

	for source, writeForeign := range sources {
		for swap, suffixes := range swaps {
			t.Run(source+"/"+swap, func(t *testing.T) {
				c := New(t)
				a, j := c.Add("a"), newJob(t, c, 2, 1)
				write(j, a, 1, 20)
				holder, name := writeForeign(t, j, a)
				j.attempts = 9
				status := write(j, a, 0, 30)
				for _, suffix := range suffixes {
					foreign, err := os.ReadFile(holder.Files(name + suffix)[0])
					Must(t, err)
					Rewrite(t, a.Files("shuffle-1-0-10" + suffix)[0], func([]byte) []byte { return foreign })
				}

				for _, reader := range []*Executor{a, c.Add("neighbour", OnHost("a")), c.Add("remote")} {
					wantFailure(t, j.readAll(reader), status, false)
				}

				moved, err := c.Drain(t.Context(), "a")
				if err != nil || len(moved) != 2 {
					t.Fatalf("moved %v: %v", moved, err)
				}
				for _, o := range moved {
					c.Outputs.Move(o)
				}
				a.Stop()
				c.RemoveExecutor("a")
				wantFailure(t, j.readAll(c.Add("late")), status, false)
			})
		}
	}
}
