package rpc

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
)

// Ref is an endpoint, as reached by one connection.
type Ref struct {
	peer     *Peer
	endpoint string
}

// Peer returns the connection.
func (r Ref) Peer() *Peer { return r.peer }

// Address returns the form of r that can be put in a message, for [Node.Resolve].
func (r Ref) Address() *Address {
	return &Address{Endpoint: r.endpoint, Node: r.peer.hello.GetNode(), Addr: r.peer.hello.GetAddr()}
}

// Send queues m and returns. Unless the error is [ErrTooLarge] or m cannot be
// encoded, an error means that the connection has ended, which every endpoint hears of.
func (r Ref) Send(m proto.Message) error {
	return r.peer.post(packet{kind: Envelope_SEND, endpoint: r.endpoint, message: m})
}

// Ask sends m and waits for the answer, which is nil if the endpoint replied
// with nil. The endpoint's own refusal is a [*RemoteError].
func (r Ref) Ask(ctx context.Context, m proto.Message) (proto.Message, error) {
	return r.peer.ask(ctx, r.endpoint, m)
}

// Ask is [Ref.Ask] for an answer that must be an R.
func Ask[R proto.Message](ctx context.Context, r Ref, m proto.Message) (R, error) {
	reply, err := r.Ask(ctx, m)
	typed, ok := reply.(R)
	if err == nil && !ok {
		err = fmt.Errorf("%v answered %T with %T, not %T", r.peer, m, reply, typed)
	}
	return typed, err
}
