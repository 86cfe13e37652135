package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/iskra-go/iskra/internal/observe/event/eventlog"
	"github.com/iskra-go/iskra/internal/observe/ui"
	"github.com/iskra-go/iskra/internal/observe/ui/status"
	"github.com/iskra-go/iskra/internal/testing/eventtest"
)

var limits = status.Limits{Jobs: 1000, Stages: 1000, Tasks: 200_000}

// The sample is a run of examples/tour, less most of its failed tasks. It stands for the logs that
// users have: never change it, and add one for each new version.
func sample(t testing.TB) []byte {
	log, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func dirWith(t testing.TB, files map[string]string) *Dir {
	d, err := Open(t.TempDir(), limits)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(d.path, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

func open(t testing.TB, d *Dir, id string) *ui.App {
	app, err := d.Open(t.Context(), id)
	if app == nil {
		t.Fatalf("Open(%q) = nil, %v", id, err)
	}
	return app
}

func jobsOf(app *ui.App) (jobs []string) {
	for _, j := range app.Store.Jobs() {
		jobs = append(jobs, fmt.Sprintf("%s: %s in %d stages", j.Description, j.Status, len(j.StageIDs)))
	}
	return jobs
}

func TestALogOfVersion1Opens(t *testing.T) {
	app := open(t, dirWith(t, map[string]string{"renamed.jsonl": string(sample(t))}), "renamed")
	want := []string{
		"Export to the warehouse: CANCELLED in 1 stages", "Account numbers: FAILED in 1 stages",
		"Popular pages: SUCCEEDED in 2 stages", "Visits by country: SUCCEEDED in 4 stages",
	}
	if diff := cmp.Diff(want, jobsOf(app)); diff != "" || app.Problem != "" {
		t.Errorf("problem %q, and jobs (-want +got):\n%s", app.Problem, diff)
	}
	s := app.Store
	join, _ := s.Stage(2)
	failed, _ := s.Stage(6)
	profile, _ := s.Profile(0)
	for _, c := range []struct {
		view any
		has  []string
	}{
		{s.Overview(), []string{`"id":"renamed","name":"tour"`, `"completed":true`}},
		{join, []string{`"numCompleteTasks":24`, `"kind":"skew"`, `"key":"guest"`, `"op":"LeftJoin","file":"tour.go"`, `"readsShuffleIds":[`}},
		{failed.Failures, []string{"index out of range", "main.accountNumber"}},
		{profile.Graph().Top[0], []string{"main.fingerprint"}},
		{s.Storage(), []string{`"name":"visits"`, `"numCachedPartitions":24`}},
		{s.Executors(), []string{`"totalCores":2`, `"executorMemory":536870912`}},
		{s.Pools(), []string{`"name":"reports","weight":3,"minShare":2`}},
		{s.Accumulators(), []string{`"name":"visits by bots"`}},
		{s.Environment(), []string{`"key":"ui.profile","value":"true","given":true`}},
	} {
		text, _ := json.Marshal(c.view)
		for _, want := range c.has {
			if !strings.Contains(string(text), want) {
				t.Errorf("no %s in %s", want, text)
			}
		}
	}
	if join.ShuffleReadRecords == 0 || join.ShuffleReadBytes == 0 || join.ShuffleWriteBytes == 0 || join.RunTime == 0 || join.Duration == 0 {
		t.Errorf("figures are missing from %+v", join.Stage)
	}
}

func TestALogCutInMidLineOpensAndIsFollowed(t *testing.T) {
	log := sample(t)
	cut := bytes.Index(log, []byte(`{"event":"jobEnd"`)) + 30
	d := dirWith(t, map[string]string{"a.jsonl": string(log[:cut])})
	before := open(t, d, "a")
	if got := jobsOf(before); len(got) != 1 || got[0] != "Visits by country: UNKNOWN in 4 stages" || before.Problem != "" {
		t.Errorf("the cut log has the jobs %q and the problem %q", got, before.Problem)
	}
	if apps, err := d.List(); err != nil || apps[0].Attempts[0].Completed {
		t.Errorf("it is listed as %+v, %v", apps, err)
	}

	if err := os.WriteFile(d.file("a"), log, 0o600); err != nil {
		t.Fatal(err)
	}
	if after := open(t, d, "a"); len(jobsOf(after)) != 4 || after.Store != before.Store {
		t.Errorf("when it has grown it has the jobs %q; replayed from the start: %v", jobsOf(after), after.Store != before.Store)
	}
	if apps, err := d.List(); err != nil || !apps[0].Attempts[0].Completed {
		t.Errorf("it is then listed as %+v, %v", apps, err)
	}

	if err := os.WriteFile(d.file("a"), log[:cut], 0o600); err != nil {
		t.Fatal(err)
	}
	if got := jobsOf(open(t, d, "a")); len(got) != 1 {
		t.Errorf("when it has been replaced it has the jobs %q", got)
	}
}

func TestOtherFilesInTheDirectory(t *testing.T) {
	log := string(sample(t))
	d := dirWith(t, map[string]string{
		"damaged.jsonl": strings.Replace(log, `{"event":"jobEnd"`, `{"event":"jobEnd"?`, 1),
		"newer.jsonl":   strings.Replace(log, `"version":1`, `"version":99`, 1),
		"empty.jsonl":   "", "data.jsonl": "{\"a\":1}\n", "notes.txt": log,
	})
	apps, err := d.List()
	problems := map[string]string{}
	for _, a := range apps {
		problems[a.ID] = a.Problem
	}
	if err != nil || len(problems) != 2 || !strings.Contains(problems["newer"], "a newer iskra") {
		t.Errorf("listed %q, %v", problems, err)
	}
	if app := open(t, d, "damaged"); !strings.Contains(app.Problem, "is damaged") || len(jobsOf(app)) != 1 {
		t.Errorf("the damaged log has the jobs %q and the problem %q", jobsOf(app), app.Problem)
	}
	if _, err := d.Open(t.Context(), "newer"); err == nil {
		t.Error("a log of a later version opens")
	}
	for _, id := range []string{"missing", "", "../" + filepath.Base(d.path) + "/damaged", filepath.Join(d.path, "damaged")} {
		if app, err := d.Open(t.Context(), id); app != nil || err != nil {
			t.Errorf("Open(%q) = %v, %v", id, app, err)
		}
	}
}

func TestOnlyAFewLogsStayInMemory(t *testing.T) {
	files := map[string]string{}
	for i := range 2 * maxOpen {
		files[fmt.Sprint(i, ".jsonl")] = `{"format":"iskra-events","version":1}` + "\n"
	}
	d := dirWith(t, files)
	for i := range 2 * maxOpen {
		open(t, d, fmt.Sprint(i))
	}
	if len(d.open) != maxOpen {
		t.Errorf("%d logs are in memory", len(d.open))
	}
}

func FuzzReplay(f *testing.F) {
	seen := map[string]bool{}
	var oneOfEach []byte
	for line := range bytes.Lines(sample(f)) {
		if kind, _, _ := bytes.Cut(line, []byte(",")); !seen[string(kind)] && len(line) < 2000 {
			seen[string(kind)], oneOfEach = true, append(oneOfEach, line...)
		}
	}
	f.Add(oneOfEach)
	f.Fuzz(func(t *testing.T, log []byte) {
		s := status.New(limits, false)
		for r, err := range new(eventlog.Cursor).Events(bytes.NewReader(log)) {
			if err == nil {
				s.Apply(r)
			}
		}
		for _, st := range s.Stages() {
			if _, ok := s.Timeline(st.ID); !ok {
				t.Errorf("stage %d is listed and has no timeline", st.ID)
			}
		}
		s.Jobs()
		s.Executors()
	})
}

// BenchmarkOpenAHugeStage reads a log of 100,000 tasks and makes all that the stage's page asks for.
func BenchmarkOpenAHugeStage(b *testing.B) {
	dir := b.TempDir()
	w, err := eventlog.Create(dir, "app", func(err error) { b.Error(err) })
	if err != nil {
		b.Fatal(err)
	}
	eventtest.Begin(w.Write).Job(0, nil, eventtest.Stage(0, 100_000, 0))
	w.Close()
	for b.Loop() {
		s := open(b, &Dir{path: dir, limits: limits}, "app").Store
		s.Stage(0)
		s.Timeline(0)
		if _, err := s.Tasks(0, status.TaskQuery{Length: 10, SortBy: "-executorRunTime"}); err != nil {
			b.Fatal(err)
		}
	}
}
