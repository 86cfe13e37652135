package profile

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/iskra-go/iskra/internal/observe/event"
)

const (
	// module marks the engine's functions. Event logs hold the names that functions had when they
	// were written, so nothing here may depend on where a package is within the module.
	module       = "github.com/iskra-go/iskra"
	topFunctions = 12
	// A box narrower than this share of the graph is left out.
	narrowest = 1.0 / 5000
)

// Origin says whose code a function is.
type Origin string

const (
	User    Origin = "user" // the program, and libraries of its own choosing
	Engine  Origin = "engine"
	Library Origin = "library" // Go's, and those that the engine uses
)

// Graph is a flame graph and its most costly functions. Times are in milliseconds.
type Graph struct {
	Executors int        `json:"executors"`
	Root      *Box       `json:"root"`
	Top       []Function `json:"top"`
}

// Box is a function, as called along one path.
type Box struct {
	Name     string  `json:"name"`
	Origin   Origin  `json:"origin"`
	CPU      float64 `json:"cpuTime"`
	Children []*Box  `json:"children,omitempty"` // widest first
}

// Function is where time went. Time in a [Library] counts for the function that
// called it, since that is the one that somebody can change.
type Function struct {
	Name   string  `json:"name"`
	Origin Origin  `json:"origin"`
	File   string  `json:"file"`
	Line   int     `json:"line"` // its most costly
	CPU    float64 `json:"cpuTime"`
}

// Graph lays the profile out by function.
func (s Snapshot) Graph() Graph {
	totals := make([]time.Duration, len(s.nodes))
	for i, n := range slices.Backward(s.nodes) {
		totals[i] += n.self
		if n.parent != root {
			totals[n.parent] += totals[i]
		}
	}
	type edge struct {
		parent *Box
		name   string
	}
	top := &Box{Name: "all", Origin: Engine}
	boxes := make([]*Box, len(s.nodes))
	byEdge := map[edge]*Box{}
	for i, n := range s.nodes {
		f := s.frames[n.frame]
		e := edge{top, f.Function}
		if n.parent == root {
			top.CPU += millis(totals[i])
		} else {
			e.parent = boxes[n.parent]
		}
		if byEdge[e] == nil {
			byEdge[e] = &Box{Name: f.Function, Origin: originOf(f)}
			e.parent.Children = append(e.parent.Children, byEdge[e])
		}
		boxes[i] = byEdge[e]
		boxes[i].CPU += millis(totals[i])
	}
	top.prune(top.CPU * narrowest)
	return Graph{Executors: s.executors, Root: top, Top: s.top()}
}

func (b *Box) prune(least float64) {
	b.Children = slices.DeleteFunc(b.Children, func(c *Box) bool { return c.CPU < least })
	slices.SortStableFunc(b.Children, func(x, y *Box) int { return cmp.Compare(y.CPU, x.CPU) })
	for _, c := range b.Children {
		c.prune(least)
	}
}

func (s Snapshot) top() []Function {
	blamed := make([]int32, len(s.nodes)) // for each node, the frame that its time counts for
	byFrame := make([]time.Duration, len(s.frames))
	for i, n := range s.nodes {
		blamed[i] = n.frame
		if n.parent != root && originOf(s.frames[n.frame]) == Library {
			blamed[i] = blamed[n.parent]
		}
		byFrame[blamed[i]] += n.self
	}
	functions, hottest := map[string]Function{}, map[string]time.Duration{}
	for i, f := range s.frames {
		if byFrame[i] == 0 {
			continue
		}
		sum := functions[f.Function]
		if byFrame[i] > hottest[f.Function] {
			hottest[f.Function] = byFrame[i]
			sum = Function{Name: f.Function, Origin: originOf(f), File: path.Base(f.File), Line: f.Line, CPU: sum.CPU}
		}
		sum.CPU += millis(byFrame[i])
		functions[f.Function] = sum
	}
	all := slices.AppendSeq([]Function{}, maps.Values(functions))
	slices.SortFunc(all, func(a, b Function) int { return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.Name, b.Name)) })
	return all[:min(len(all), topFunctions)]
}

func originOf(f event.Frame) Origin {
	name, _, _ := strings.Cut(f.Function, "[") // type arguments hold other packages' paths
	if rest, ok := strings.CutPrefix(name, module); ok && strings.IndexAny(rest, "./") == 0 {
		if strings.HasSuffix(f.File, "_test.go") {
			return User
		}
		return Engine
	}
	for prefix := range strings.FieldsSeq(engineLibraries) {
		if strings.HasPrefix(name, prefix) {
			return Library
		}
	}
	// A module's path need not have a dot, so the lack of one does not prove a package standard.
	first := name
	if i := strings.IndexAny(name, "./"); i >= 0 {
		first = name[:i]
	}
	if first == name || strings.Contains(standardRoots, " "+first+" ") {
		return Library
	}
	return User
}

const engineLibraries = "github.com/zeebo/ github.com/klauspost/ github.com/parquet-go/ github.com/aws/ google.golang.org/ golang.org/x/"

const standardRoots = " archive bufio bytes cmp compress container context crypto database debug embed encoding errors" +
	" expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin reflect regexp" +
	" runtime slices sort strconv strings structs sync syscall testing text time unicode unique vendor weak "

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
