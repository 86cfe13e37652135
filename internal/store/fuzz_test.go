package store_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store"
	"github.com/iskra-go/iskra/internal/testing/storagetest"
)

// offline keeps an executor from dialling the addresses that a fuzzed request names.
func offline(o *store.ExecutorOptions) {
	o.Network.Dial = func(context.Context, string) (net.Conn, error) { return nil, errors.New("offline") }
}

// FuzzBlockServer checks that an executor answers every request, with data or with an error.
func FuzzBlockServer(f *testing.F) {
	for op := transfer.OpShuffleBlocks; op <= transfer.OpBroadcastPiece; op++ {
		f.Add(byte(op), wire.AppendInts(nil, 1, 0))
		f.Add(byte(op), wire.AppendInts(wire.AppendBytes(nil, "a"), 1, 0, 1, 0))
	}
	f.Fuzz(func(t *testing.T, op byte, body []byte) {
		c := storagetest.New(t, "shuffle.retries=0")
		e := c.Add("a", offline)
		err := c.Client().Do(t.Context(), transfer.Executor(e.Location), transfer.Op(op), body[:min(len(body), transfer.MaxRequest)], func(r io.Reader) error {
			_, err := io.Copy(io.Discard, r)
			return err
		})
		if _, answered := errors.AsType[*transfer.RemoteError](err); err != nil && !answered {
			t.Errorf("the server gave no answer: %v", err)
		}
	})
}

// FuzzControlMessages checks that no request or notice crashes its reader, or makes it leak.
func FuzzControlMessages(f *testing.F) {
	for field := byte(1); field <= 6; field++ {
		f.Add([]byte{field<<3 | 2, 2, 8, 1}) // a message with a number in its first field
		f.Add([]byte{field << 3, 1})         // a number
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		c := storagetest.New(t)
		e := c.Add("a", offline)
		_, _ = c.Answer(t.Context(), "a", message)
		_ = e.Apply(message)
		if _, err := c.Answer(t.Context(), "stranger", message); err == nil {
			t.Error("the driver answered an executor that it does not know")
		}
	})
}
