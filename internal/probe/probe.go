// Package probe answers the UI's questions about an executor's process: its log, its
// goroutines, and the CPU time of each stage.
//
// Requests and answers are opaque bytes to the driver and executor that carry them.
package probe

import (
	"context"
	"errors"
	"log/slog"

	"github.com/iskra-go/iskra/internal/ident"
)

// Probe belongs to one executor.
type Probe struct{}

// New makes a probe. It starts nothing until asked.
func New() *Probe { return &Probe{} }

// Enter marks the calling goroutine, and those that it starts, as working for a stage.
func (p *Probe) Enter(stage ident.Stage) {}

// Leave undoes Enter, for a goroutine that lives on after its task.
func (p *Probe) Leave() {}

// Logger returns a logger that also keeps its latest lines for the UI.
func (p *Probe) Logger(l *slog.Logger) *slog.Logger { return l }

// Answer serves one request of the driver. It may take a second, so it needs its own goroutine.
func (p *Probe) Answer(ctx context.Context, request []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

// Close stops any profile that is being recorded.
func (p *Probe) Close() {}
