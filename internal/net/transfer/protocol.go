// Package transfer moves bulk data between processes, on mutual-TLS connections of its own, so
// that no block ever delays a heartbeat.
//
// A connection carries one exchange at a time: a small request, then a response of any length.
// Either side gives up on a peer that makes no progress for the timeout, and a [Client] abandons
// at once a peer that has been declared lost. The package knows nothing of what the bytes mean.
//
// A request is the protocol's version, an [Op], a 32-bit length and a body. A response is a run
// of chunks, each a kind, a 32-bit length and that many bytes, of which the last says how it ended.
package transfer

import (
	"errors"
	"net"
	"time"
)

// Protocol is the name by which a secure.Port knows these connections.
const Protocol = "iskra-blocks"

// Op selects a handler. A worker's shuffle service is built apart from its clients, so the
// numbers never change.
type Op byte

// The operations.
const (
	OpShuffleBlocks Op = iota + 1
	OpShuffleFile
	OpShuffleRemove
	OpShuffleAdopt
	OpBlockRead
	OpBlockAdopt
	OpBroadcastPiece
)

const (
	version = 1

	requestHeader = 6
	// MaxRequest is the largest body of a request.
	MaxRequest = 1 << 20

	chunkHeader = 5
	maxChunk    = 256 << 10
	maxMessage  = 4 << 10

	// gatherSize is what one TLS record holds.
	gatherSize = 16 << 10
)

const (
	chunkData = iota // may be empty, as a keep-alive
	chunkEnd
	chunkFailed
	chunkNotFound
)

var (
	// ErrNotFound, wrapped in a handler's error, reaches the client in its RemoteError.
	ErrNotFound = errors.New("not found")
	// ErrAbandoned is the error for a peer that the driver has declared lost.
	ErrAbandoned = errors.New("the driver has declared it lost")

	errProtocol = errors.New("the peer does not follow the transfer protocol")
	errHungUp   = errors.New("the peer closed the connection")
	errClosed   = errors.New("this process is shutting down")
)

// RemoteError is a handler's error. It shows that the peer was reached.
type RemoteError struct {
	Message  string
	NotFound bool
}

func (e *RemoteError) Error() string { return e.Message }

// Is reports ErrNotFound if the handler's error was.
func (e *RemoteError) Is(target error) bool { return e.NotFound && target == ErrNotFound }

// socket bounds each read and write of a connection.
type socket struct {
	net.Conn
	readTimeout, writeTimeout time.Duration
}

func (s *socket) Read(p []byte) (int, error) {
	if err := s.SetReadDeadline(time.Now().Add(s.readTimeout)); err != nil {
		return 0, err
	}
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(s.writeTimeout)); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}
