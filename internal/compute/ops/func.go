package ops

import (
	"context"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/compute/shared"
	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/store/broadcast"
)

// Func is one of the engine's functions, or a struct of them, in a form that ships.
type Func[F any] interface {
	// Open makes a copy for one partition. If it cannot, it unwinds to the operator's caller or to [Protect].
	Open(*Scope) F
}

// Scope is what a function is opened for.
type Scope struct {
	shared.Scope
	Partition int
	stop      *atomic.Bool // set soon after Ctx is cancelled
}

// DriverScope opens functions in the driver.
func DriverScope(ctx context.Context, broadcasts *broadcast.Manager) *Scope {
	return &Scope{Scope: shared.Scope{Ctx: ctx, Broadcasts: broadcasts}, stop: new(atomic.Bool)}
}

// Snapshot is a function or a value of the user's, of type F.
type Snapshot[F any] struct{ Value closure.Value[any] }

// Open makes a copy of a snapshot, in the way of [Func].
func Open[F any](s *Scope, f Snapshot[F]) F {
	v, _ := s.open(f.Value).(F) // only a nil interface is no F
	return v
}

func (s *Scope) open(v closure.Value[any]) any { return must(v.Open(s.Resolve)) }
