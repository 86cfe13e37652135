package probe

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/observe/profile"
)

const maxGoroutineGroups = 1000

// Goroutines are those that have the same stack.
type Goroutines struct {
	Count int64         `json:"count"`
	Stage *ident.Stage  `json:"stageId,omitempty"` // set if they work for a task
	Stack []event.Frame `json:"stack"`             // innermost first
}

func (p *Probe) goroutines() ([]Goroutines, error) {
	var dump bytes.Buffer
	if err := pprof.Lookup("goroutine").WriteTo(&dump, 0); err != nil {
		return nil, err
	}
	stacks, err := profile.ReadPprof(&dump)
	if err != nil {
		return nil, err
	}
	var tasks, others []Goroutines
	for _, s := range stacks {
		g := Goroutines{Count: s.Value, Stack: s.Frames}
		if stage, ok := p.stageOf(s.Labels); ok {
			g.Stage = &stage
			tasks = append(tasks, g)
		} else {
			others = append(others, g)
		}
	}
	slices.SortStableFunc(others, func(a, b Goroutines) int { return cmp.Compare(b.Count, a.Count) })
	all := slices.Concat(tasks, others)
	return all[:min(len(all), maxGoroutineGroups)], nil
}

// cutProfile ends the profile in progress, if any, and starts the next one if asked.
func (p *Probe) cutProfile(record bool) ([]event.StageProfile, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	done := p.recording
	if done != nil {
		pprof.StopCPUProfile()
		p.recording = nil
	}
	if record && !p.closed {
		next := new(bytes.Buffer)
		if err := pprof.StartCPUProfile(next); err != nil {
			return nil, fmt.Errorf("%w: a process has one CPU profiler, so stop the program's own profile first", err)
		}
		p.recording = next
	}
	if done == nil {
		return nil, nil
	}
	stacks, err := profile.ReadPprof(done)
	if err != nil {
		return nil, err
	}
	return p.byStage(stacks), nil
}

func (p *Probe) byStage(stacks []profile.Stack) []event.StageProfile {
	type stageFrame struct {
		stage ident.Stage
		frame event.Frame
	}
	var profiles []event.StageProfile
	stages, frames := map[ident.Stage]int{}, map[stageFrame]int{}
	for _, s := range stacks {
		stage, ok := p.stageOf(s.Labels)
		if !ok {
			continue
		}
		if _, ok := stages[stage]; !ok {
			stages[stage] = len(profiles)
			profiles = append(profiles, event.StageProfile{Stage: stage})
		}
		profile := &profiles[stages[stage]]
		sample := event.Sample{CPU: time.Duration(s.Value)}
		for _, f := range slices.Backward(s.Frames) {
			i, ok := frames[stageFrame{stage, f}]
			if !ok {
				i = len(profile.Frames)
				frames[stageFrame{stage, f}] = i
				profile.Frames = append(profile.Frames, f)
			}
			sample.Stack = append(sample.Stack, i)
		}
		profile.Samples = append(profile.Samples, sample)
	}
	return profiles
}
