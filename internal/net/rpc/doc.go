// Package rpc carries control messages between named endpoints.
//
// A process has one [Node]. Two nodes share one connection, a gRPC stream under
// mutual TLS, whichever of them dialled. Each sees the other as a [Peer] and can
// send to it and ask it, so a node that only dials needs no port. Two nodes in
// one process can be joined with no socket and no encoding; since the receiver
// then gets the sender's own message, nobody changes a message once it is sent.
//
// The promises:
//   - Send never blocks. What one peer sends to one endpoint arrives in order,
//     with no gaps, until the connection ends.
//   - Every ask ends exactly once: with its answer, its deadline or the connection.
//   - A slow or panicking endpoint holds up no other.
//   - Queues are bounded. A connection whose messages no longer fit is closed.
//   - Every endpoint hears of a closed connection, after that peer's last message.
//
// Nothing here reconnects, retries or detects silence: what a lost peer means
// is for the endpoints to say. Block data does not come this way, though it may
// share the port (see [Node.Listener]).
package rpc

//go:generate protoc -I ../../.. --go_out=../../.. --go_opt=paths=source_relative internal/net/rpc/wire.proto

import "errors"

var (
	// ErrClosed is in the chain of every error that is due to a connection having ended.
	ErrClosed = errors.New("connection closed")
	// ErrOverloaded means that a queue was full.
	ErrOverloaded = errors.New("too many messages are waiting")
	// ErrVersion means that the peer's version of this package's protocol is not ours.
	ErrVersion = errors.New("the protocol versions differ")
	// ErrTooLarge means that a message was above the limit. The connection is unharmed.
	ErrTooLarge = errors.New("message too large")
)

// RemoteError is an endpoint's refusal of an ask. Only its text travels, in one process too.
type RemoteError struct{ Text string }

func (e *RemoteError) Error() string { return e.Text }

// GoodbyeError means that the peer closed the connection on purpose.
type GoodbyeError struct{ Reason string }

func (e *GoodbyeError) Error() string { return e.Reason }
