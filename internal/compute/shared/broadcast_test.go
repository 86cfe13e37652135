package shared

import (
	"bytes"
	"context"
	"testing"

	"github.com/iskra-go/iskra/internal/encoding/closure"
	"github.com/iskra-go/iskra/internal/store/broadcast"
	. "github.com/iskra-go/iskra/internal/testing/storagetest"
)

func put[T any](t *testing.T, c *Cluster, v T) broadcastRef[T] {
	encoded, err := closure.Encode(v)
	Must(t, err)
	ref, err := c.Broadcasts.Put(encoded.Data)
	Must(t, err)
	return broadcastRef[T]{ref}
}

func TestABroadcastWithinAnotherOutlivesTheTaskThatAskedFirst(t *testing.T) {
	type outer struct{ Inner *closure.Handle }
	c, want := New(t), Noise(1, 1<<20)
	broadcasts := c.Add("a").Broadcasts
	ref := put(t, c, outer{&closure.Handle{Ref: put(t, c, want)}})

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = ref.bind(&Scope{Ctx: cancelled, Broadcasts: broadcasts}) // it starts the loading, and leaves

	v, err := broadcasts.Value(t.Context(), ref.ref, func(*broadcast.Loading) (any, error) {
		t.Error("the first loading was given up")
		return nil, context.Canceled
	})
	Must(t, err)
	if got := *BroadcastValue[[]byte](v.(*outer).Inner); !bytes.Equal(got, want) {
		t.Errorf("the inner value has %d bytes, and differs from what was sent", len(got))
	}
}
