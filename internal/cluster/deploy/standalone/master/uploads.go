package master

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/programs"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/net/rpc"
)

// uploads is the endpoint that takes binaries from drivers and gives them to workers.
type uploads struct {
	store *programs.Store
	open  map[*rpc.Peer]*programs.Writer
}

func (u *uploads) receive(call *rpc.Call) {
	if reply, err := u.handle(call.From, call.Message); err != nil {
		u.abort(call.From)
		call.Fail(err)
	} else {
		call.Reply(reply)
	}
}

func (u *uploads) handle(from *rpc.Peer, message proto.Message) (proto.Message, error) {
	switch m := message.(type) {
	case *protocol.FindProgram:
		_, err := u.store.Find(m.GetHash())
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return m, err
	case *protocol.PutProgram:
		return nil, u.put(from, m.GetHash(), m.GetChunk())
	case *protocol.GetProgram:
		return u.get(m.GetHash(), m.GetOffset())
	}
	return nil, fmt.Errorf("%T is not a request about a program", message)
}

func (u *uploads) put(from *rpc.Peer, hash string, chunk *protocol.Chunk) error {
	if chunk.GetOffset() == 0 || u.open[from] == nil {
		u.abort(from)
		w, err := u.store.Create(hash)
		if err != nil {
			return err
		}
		u.open[from] = w
	}
	w := u.open[from]
	if err := w.Append(chunk.GetOffset(), chunk.GetData()); err != nil || !chunk.GetLast() {
		return err
	}
	delete(u.open, from)
	return w.Commit()
}

func (u *uploads) abort(from *rpc.Peer) {
	if w := u.open[from]; w != nil {
		w.Abort()
		delete(u.open, from)
	}
}

func (u *uploads) get(hash string, offset int64) (*protocol.Chunk, error) {
	path, err := u.store.Find(hash)
	if err != nil {
		return nil, fmt.Errorf("the master cannot find the program: %w", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, protocol.ChunkSize)
	n, err := f.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &protocol.Chunk{Offset: offset, Data: data[:n], Last: err != nil}, nil
}
