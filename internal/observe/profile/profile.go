// Package profile merges CPU profiles into a flame graph, and converts them from and to pprof's format.
package profile

import (
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
)

// A profile keeps this many distinct call paths, this deep. Time in a path beyond
// either limit counts for the nearest caller that is kept.
const (
	maxNodes = 20_000
	maxDepth = 256
)

const root = -1

// Profile is the CPU time of one stage, over all executors. The zero value is empty.
type Profile struct {
	frames    []event.Frame
	frameIDs  map[event.Frame]int32
	nodes     []node // a tree in which parents come before their children
	nodeIDs   map[call]int32
	executors map[ident.Executor]bool
}

type call struct{ parent, frame int32 }

type node struct {
	call
	self time.Duration
}

// Add merges in one executor's samples.
func (p *Profile) Add(e event.StageProfile) {
	if p.executors == nil {
		p.frameIDs = map[event.Frame]int32{}
		p.nodeIDs = map[call]int32{}
		p.executors = map[ident.Executor]bool{}
	}
	p.executors[e.Executor] = true
	for _, s := range e.Samples {
		at := int32(root)
		for _, i := range s.Stack[:min(len(s.Stack), maxDepth)] {
			if i < 0 || i >= len(e.Frames) { // from a damaged event log
				break
			}
			next, ok := p.child(at, e.Frames[i])
			if !ok {
				break
			}
			at = next
		}
		if at != root && s.CPU > 0 {
			p.nodes[at].self += s.CPU
		}
	}
}

func (p *Profile) child(parent int32, f event.Frame) (int32, bool) {
	frame, known := p.frameIDs[f]
	if id, ok := p.nodeIDs[call{parent, frame}]; ok && known {
		return id, true
	}
	if len(p.nodes) == maxNodes {
		return 0, false
	}
	if !known {
		frame = int32(len(p.frames))
		p.frameIDs[f] = frame
		p.frames = append(p.frames, f)
	}
	id := int32(len(p.nodes))
	p.nodeIDs[call{parent, frame}] = id
	p.nodes = append(p.nodes, node{call: call{parent, frame}})
	return id, true
}

// Size is the number of call paths held, which is what a profile's memory depends on.
func (p *Profile) Size() int { return len(p.nodes) }

// Snapshot returns a copy that can be read while p changes.
func (p *Profile) Snapshot() Snapshot {
	return Snapshot{frames: slices.Clone(p.frames), nodes: slices.Clone(p.nodes), executors: len(p.executors)}
}

// Snapshot is a profile as it stood at one moment.
type Snapshot struct {
	frames    []event.Frame
	nodes     []node
	executors int
}

// Empty reports whether there are no samples.
func (s Snapshot) Empty() bool { return len(s.nodes) == 0 }
