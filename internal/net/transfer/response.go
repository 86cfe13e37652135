package transfer

import (
	"encoding/binary"
	"errors"
	"io"
)

// Response reads what a handler wrote. It ends with io.EOF only if the handler succeeded, and
// with a *RemoteError if it failed. Any other error is the network's.
type Response struct {
	in      io.Reader
	explain func(error) error
	close   func(clean bool)

	left  int   // of the current chunk
	err   error // what Read returns once left is 0
	ended bool  // the last chunk has been read
}

func (r *Response) nextChunk() error {
	var h [chunkHeader]byte
	if _, err := io.ReadFull(r.in, h[:]); err != nil {
		return err
	}
	switch kind, n := h[0], binary.LittleEndian.Uint32(h[1:]); {
	case kind == chunkData && n <= 2*maxChunk:
		r.left = int(n)
	case kind == chunkEnd && n == 0:
		r.err, r.ended = io.EOF, true
	case (kind == chunkFailed || kind == chunkNotFound) && n <= maxMessage:
		text := make([]byte, n)
		if _, err := io.ReadFull(r.in, text); err != nil {
			return err
		}
		r.err, r.ended = &RemoteError{string(text), kind == chunkNotFound}, true
	default:
		return errProtocol
	}
	return nil
}

func (r *Response) Read(p []byte) (int, error) {
	for r.left == 0 {
		if r.err != nil {
			return 0, r.err
		}
		if err := r.nextChunk(); err != nil {
			r.err = r.explain(err)
		}
	}
	n, err := r.in.Read(p[:min(len(p), r.left)])
	r.left -= n
	if err != nil {
		r.left, r.err = 0, r.explain(err)
		return n, r.err
	}
	return n, nil
}

// Finish reads the end of a response that should hold nothing more, and returns the handler's error.
func (r *Response) Finish() error {
	n, err := r.Read(make([]byte, 1))
	switch {
	case n > 0:
		return errProtocol
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// Close ends the exchange. The connection is used again if the response was read to its end.
func (r *Response) Close() error {
	if r.close != nil {
		r.close(r.ended)
		r.close = nil
	}
	return nil
}
