package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
)

const (
	// frameOverhead is what a frame costs a reducer's memory beyond its bytes.
	frameOverhead = 64
	// copySize is the unit in which a server reads files.
	copySize = 64 << 10
	// maxServing bounds the requests that hold a server's buffers and descriptors.
	maxServing = 64
)

// cost is what a frame takes of a request's allowance.
func (e entry) cost() int64 { return int64(e.length) + frameOverhead }

// blocksRequest asks for one partition of several outputs of one shuffle, starting at a position in the first.
type blocksRequest struct {
	executor  ident.Executor
	reduce    int
	position  uint32
	allowance int64
	outputs   []outputID
}

func (r *blocksRequest) encode() []byte {
	b := wire.AppendBytes(nil, r.executor)
	b = wire.AppendInts(b, int64(r.reduce), int64(r.position), r.allowance, int64(len(r.outputs)))
	for _, o := range r.outputs {
		b = o.append(b)
	}
	return b
}

func parseBlocksRequest(b []byte) (blocksRequest, error) {
	in := wire.NewReader(b)
	r := blocksRequest{executor: ident.Executor(in.Text()), reduce: in.Index(math.MaxInt32), position: uint32(in.Int()), allowance: in.Int()}
	r.outputs = make([]outputID, in.Count(3))
	for i := range r.outputs {
		r.outputs[i] = readOutputID(in)
	}
	return r, in.Close()
}

func (o outputID) append(b []byte) []byte {
	return wire.AppendInts(b, int64(o.shuffle), int64(o.mapIndex), int64(o.attempt))
}

func readOutputID(in *wire.Reader) outputID {
	return outputID{ident.Shuffle(in.Int()), in.Index(math.MaxInt32), ident.Task(in.Int())}
}

// Dirs finds the scratch directory of an executor of the application that has the key. The
// executor's name is the client's word, so it is to be looked up, not joined to a path.
type Dirs func(key secure.KeyID, executor ident.Executor) (dir string, ok bool)

// Serve runs a worker's shuffle service on l, in the background. It serves the map outputs in
// executors' directories, whether or not the executors still run, and keeps no state of its own.
func Serve(l net.Listener, dirs Dirs) *transfer.Server {
	// It keeps no descriptors, which would hold on to the disk space of finished applications.
	s := newServer(newOutputs(disk.OS{}, maxCacheBytes/2, 0), dirs)
	h := s.handlers()
	h[transfer.OpShuffleRemove] = s.serveRemove
	// It serves many applications and has the settings of none, so it waits the default time for a client that has stopped reading.
	return transfer.Serve(l, conf.Default().TransferTimeout, h)
}

// server sends frames as they are stored. It is the reader that verifies them.
type server struct {
	outputs *outputs
	dirs    Dirs
	queue   *transfer.Queue
}

func newServer(o *outputs, dirs Dirs) *server {
	return &server{o, dirs, transfer.NewQueue(maxServing)}
}

func (s *server) handlers() transfer.Handlers {
	return transfer.Handlers{transfer.OpShuffleBlocks: s.serveBlocks, transfer.OpShuffleFile: s.serveFile}
}

func (s *server) dir(c *transfer.Call, e ident.Executor) (string, error) {
	dir, ok := s.dirs(c.Key, e)
	if !ok {
		return "", fmt.Errorf("the files of executor %q were %w at this address", e, transfer.ErrNotFound)
	}
	return dir, nil
}

func (s *server) serveBlocks(ctx context.Context, c *transfer.Call) error {
	req, err := parseBlocksRequest(c.Body)
	if err != nil {
		return err
	}
	dir, err := s.dir(c, req.executor)
	if err != nil {
		return err
	}
	return s.queue.Serve(ctx, c, func() error { return s.sendBlocks(c, dir, req) })
}

func (s *server) sendBlocks(c *transfer.Call, dir string, req blocksRequest) error {
	bufs := readPool.Get().(*readBuffers)
	defer readPool.Put(bufs)
	for _, id := range req.outputs {
		k := outputKey{dir, id}
		if err := s.sendBlock(c, k, &req, bufs); err != nil {
			s.outputs.invalidate(k)
			if dirIsGone(dir, err) {
				return fmt.Errorf("the directory %s was %w", dir, transfer.ErrNotFound)
			}
			return err
		}
		req.position = 0
		if req.allowance < 0 {
			break
		}
		// Small blocks are gathered, and a slow disk can take long to yield enough of them for a send.
		if err := c.Alive(); err != nil {
			return err
		}
	}
	return nil
}

// sendBlock takes what it sends from the allowance, and leaves that negative if a frame did not fit.
func (s *server) sendBlock(w io.Writer, k outputKey, req *blocksRequest, bufs *readBuffers) error {
	o, err := s.outputs.open(k)
	if err != nil {
		return err
	}
	defer o.release()
	return o.entries(frameKey(req.reduce, req.position), &bufs.entries, func(e entry) (bool, error) {
		bufs.stored = e.append(bufs.stored[:0])
		if _, err := w.Write(bufs.stored); err != nil {
			return false, err
		}
		if req.allowance = max(req.allowance, 0) - e.cost(); req.allowance < 0 {
			return false, nil
		}
		return true, o.data.copyTo(w, e.start(), int64(e.length), &bufs.stored)
	})
}

func (r *region) copyTo(w io.Writer, offset, n int64, buf *[]byte) error {
	for end := offset + n; offset < end; offset += copySize {
		b, err := r.read(offset, int(min(copySize, end-offset)), buf)
		if err == nil {
			_, err = w.Write(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// RemoveAt has a shuffle service delete what an executor that has exited wrote of a shuffle.
func RemoveAt(ctx context.Context, client *transfer.Client, at ident.Location, id ident.Shuffle) error {
	return client.Do(ctx, holder(at), transfer.OpShuffleRemove, wire.AppendInts(wire.AppendBytes(nil, at.Executor), int64(id)), nil)
}

func (s *server) serveRemove(_ context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	executor := ident.Executor(in.Text())
	id := ident.Shuffle(in.Int())
	if err := in.Close(); err != nil {
		return err
	}
	dir, err := s.dir(c, executor)
	if err != nil {
		return err
	}
	files, err := os.ReadDir(dir)
	prefix := filePrefix(id)
	for _, f := range files {
		if strings.HasPrefix(f.Name(), prefix) {
			err = errors.Join(err, s.outputs.fs.Remove(filepath.Join(dir, f.Name())), c.Alive())
		}
	}
	return err
}
