package profile

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
)

const ms = time.Millisecond

var frames = []event.Frame{
	{Function: module + "/internal/compute/ops.run[go.shape.int]", File: "ops.go", Line: 1},
	{Function: "main.slow", File: "/src/main.go", Line: 10},
	{Function: "main.slow", File: "/src/main.go", Line: 11},
	{Function: "crypto/sha256.Sum256", File: "sha256.go", Line: 5},
	{Function: "myjob/parse.Line", File: "parse.go", Line: 7},
}

func merged() Snapshot {
	var p Profile
	for _, executor := range []ident.Executor{"1", "2"} {
		p.Add(event.StageProfile{Executor: executor, Frames: frames, Samples: []event.Sample{
			{Stack: []int{0, 1}, CPU: 10 * ms}, {Stack: []int{0, 2, 3}, CPU: 30 * ms}, {Stack: []int{0, 4}, CPU: 20 * ms},
			{Stack: []int{0, 99}, CPU: 5 * ms}, {Stack: []int{-1}, CPU: ms},
		}})
	}
	return p.Snapshot()
}

func TestGraphMergesExecutorsAndBlamesTheCallerOfTheLibrary(t *testing.T) {
	want := Graph{
		Executors: 2,
		Root: &Box{Name: "all", Origin: Engine, CPU: 130, Children: []*Box{
			{Name: frames[0].Function, Origin: Engine, CPU: 130, Children: []*Box{
				{Name: "main.slow", Origin: User, CPU: 80, Children: []*Box{{Name: "crypto/sha256.Sum256", Origin: Library, CPU: 60}}},
				{Name: "myjob/parse.Line", Origin: User, CPU: 40},
			}},
		}},
		Top: []Function{
			{"main.slow", User, "main.go", 11, 80}, {"myjob/parse.Line", User, "parse.go", 7, 40}, {frames[0].Function, Engine, "ops.go", 1, 10},
		},
	}
	if diff := cmp.Diff(want, merged().Graph()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEngineIsRecognisedWhereverItsPackagesAre(t *testing.T) {
	for _, function := range []string{
		runtime.FuncForPC(reflect.ValueOf(originOf).Pointer()).Name(),
		"github.com/iskra-go/iskra/internal/ops.run[go.shape.int]", // as in the logs of earlier releases
		"github.com/iskra-go/iskra.Map[go.shape.int].func1",
	} {
		if got := originOf(event.Frame{Function: function}); got != Engine {
			t.Errorf("%s counts as %s", function, got)
		}
	}
}

// flatten gives pprof's own reading of a profile.
func flatten(t *testing.T, data []byte) []Stack {
	p, err := profile.ParseData(data)
	if err != nil {
		t.Fatal(err)
	}
	var stacks []Stack
	for _, s := range p.Sample {
		stack := Stack{Value: s.Value[len(s.Value)-1], Labels: map[string]string{}}
		for key, values := range s.Label {
			stack.Labels[key] = values[0]
		}
		for _, location := range s.Location {
			for _, l := range location.Line {
				stack.Frames = append(stack.Frames, event.Frame{Function: l.Function.Name, File: l.Function.Filename, Line: int(l.Line)})
			}
		}
		stacks = append(stacks, stack)
	}
	return stacks
}

func TestPprofReadsWhatWeWrite(t *testing.T) {
	var file bytes.Buffer
	if err := merged().WritePprof(&file); err != nil {
		t.Fatal(err)
	}
	got := flatten(t, file.Bytes())
	want := Stack{Frames: []event.Frame{frames[3], frames[2], frames[0]}, Value: int64(60 * ms), Labels: map[string]string{}}
	if len(got) != 4 || !slices.ContainsFunc(got, func(s Stack) bool { return cmp.Equal(s, want) }) {
		t.Errorf("pprof read %v, want 4 samples with %v", got, want)
	}
}

func TestWeReadWhatPprofReads(t *testing.T) {
	var file bytes.Buffer
	pprof.Do(t.Context(), pprof.Labels("a", "b"), func(context.Context) {
		if err := pprof.Lookup("goroutine").WriteTo(&file, 0); err != nil {
			t.Fatal(err)
		}
	})
	got, err := ReadPprof(bytes.NewReader(file.Bytes()))
	if diff := cmp.Diff(flatten(t, file.Bytes()), got); err != nil || diff != "" {
		t.Errorf("error %v, and (-pprof +ours):\n%s", err, diff)
	}
	if !slices.ContainsFunc(got, func(s Stack) bool { return s.Labels["a"] == "b" }) {
		t.Error("no sample has the label")
	}
}

func TestAFullProfileLosesDetailButNoTime(t *testing.T) {
	var p Profile
	for i := range maxNodes + 500 {
		p.Add(event.StageProfile{
			Frames:  []event.Frame{frames[0], {Function: fmt.Sprint("main.f", i)}},
			Samples: []event.Sample{{Stack: []int{0, 1}, CPU: ms}},
		})
	}
	if total := p.Snapshot().Graph().Root.CPU; p.Size() != maxNodes || total != maxNodes+500 {
		t.Errorf("%d nodes hold %v ms, want %d and %d", p.Size(), total, maxNodes, maxNodes+500)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0x32, 0x00, 0x12, 0x04, 0x10, 0x01, 0x1a, 0x00}) // an empty string, and a sample with an empty label
	var file bytes.Buffer
	if err := merged().WritePprof(&file); err != nil {
		f.Fatal(err)
	}
	whole, err := gunzip(&file)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Add([]byte{0x12, 0x05, 0x0a})
	f.Fuzz(func(t *testing.T, data []byte) {
		if stacks, err := decode(data); err != nil && stacks != nil {
			t.Errorf("got stacks as well as %v", err)
		}
	})
}
