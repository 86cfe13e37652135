// Package probe answers the UI's questions about an executor's process: its log, its
// goroutines, and the CPU time of each stage.
//
// A [Probe] lives in the executor and a [Client] in the driver. What passes between them
// is opaque to those who carry it, and needs no version, since both run the same binary.
package probe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/logtail"
)

// The labels on a task's goroutines. Local applications can share a process, and each numbers its stages from 0.
const (
	stageLabel = "iskra.stage"
	ownerLabel = "iskra.probe"
)

const (
	askLog           = "log"
	askGoroutines    = "goroutines"
	askProfile       = "profile"
	askProfileAndEnd = "profile-end"
)

var probes atomic.Int64

// Probe belongs to one executor.
type Probe struct {
	owner  string
	labels [8]atomic.Pointer[stageLabels] // by stage modulo 8, so that a task allocates nothing
	log    logtail.Buffer

	mu        sync.Mutex
	recording *bytes.Buffer // nil unless the CPU profiler is ours
	closed    bool
}

type stageLabels struct {
	stage ident.Stage
	ctx   context.Context
}

// New makes a probe. It starts nothing until asked.
func New() *Probe { return &Probe{owner: strconv.FormatInt(probes.Add(1), 10)} }

// Enter marks the calling goroutine, and those that it starts, as working for a stage.
// Every task does so, since a profile may begin when the task is already running.
func (p *Probe) Enter(stage ident.Stage) {
	slot := &p.labels[uint(stage)%uint(len(p.labels))]
	l := slot.Load()
	if l == nil || l.stage != stage {
		set := pprof.Labels(stageLabel, strconv.Itoa(int(stage)), ownerLabel, p.owner)
		l = &stageLabels{stage, pprof.WithLabels(context.Background(), set)}
		slot.Store(l)
	}
	pprof.SetGoroutineLabels(l.ctx)
}

// Leave undoes Enter, for a goroutine that lives on after its task.
func (p *Probe) Leave() { pprof.SetGoroutineLabels(context.Background()) }

// Logger returns a logger that also keeps its latest lines, from level Info up, for the UI.
func (p *Probe) Logger(l *slog.Logger) *slog.Logger {
	return slog.New(slog.NewMultiHandler(l.Handler(), slog.NewTextHandler(&p.log, nil)))
}

// Answer serves one request of a [Client]. It may take a second, so it needs its own goroutine.
func (p *Probe) Answer(ctx context.Context, request []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	switch ask := string(request); ask {
	case askLog:
		return json.Marshal(p.log.String())
	case askGoroutines:
		return reply(p.goroutines())
	case askProfile, askProfileAndEnd:
		return reply(p.cutProfile(ask == askProfile))
	}
	return nil, fmt.Errorf("probe: unknown request %.40q", request)
}

func reply[T any](v T, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(v)
}

// Close stops any profile that is being recorded.
func (p *Probe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.recording != nil {
		pprof.StopCPUProfile()
		p.recording = nil
	}
}

// stageOf gives the stage for which one of this probe's tasks made the sample.
func (p *Probe) stageOf(labels map[string]string) (ident.Stage, bool) {
	n, err := strconv.Atoi(labels[stageLabel])
	return ident.Stage(n), err == nil && labels[ownerLabel] == p.owner
}
