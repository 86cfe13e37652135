package cache

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/transfer"
	"github.com/iskra-go/iskra/internal/net/transfer/wire"
	"github.com/iskra-go/iskra/internal/store/scratch/frames"
)

// maxResumes is how often in a row a broken read from a peer is taken up again. A slow reader
// breaks its own, since the server does not wait for ever.
const maxResumes = 2

// header describes a copy. On the wire it is the first frame.
type header struct {
	level  Level
	digest ident.Digest
	meta   []byte
	// serial tells the holder's copies apart, since two with one digest may differ in order.
	serial int64
	// seen is how many removals the holder had applied when the copy was opened.
	seen int64
}

func (h *header) encode() []byte {
	var level int64
	for i, set := range [...]bool{h.level.Memory, h.level.Disk, h.level.Encoded} {
		if set {
			level |= 1 << i
		}
	}
	b := wire.AppendInts(nil, level, h.serial, h.seen)
	return wire.AppendBytes(binary.LittleEndian.AppendUint64(b, uint64(h.digest)), h.meta)
}

func parseHeader(b []byte) (header, error) {
	in := wire.NewReader(b)
	level := in.Index(8)
	h := header{
		level:  Level{Memory: level&1 != 0, Disk: level&2 != 0, Encoded: level&4 != 0},
		serial: in.Int(), seen: in.Int(), digest: ident.Digest(in.Word()), meta: in.Bytes(),
	}
	return h, in.Close()
}

func appendID(b []byte, id ident.Block) []byte {
	return wire.AppendInts(b, int64(id.RDD), int64(id.Partition))
}

func readID(in *wire.Reader) ident.Block {
	return ident.Block{RDD: ident.RDD(in.Int()), Partition: in.Index(math.MaxInt)}
}

func streamTag(id ident.Block, skip int64) uint64 {
	return hashing.Mix(hashing.Mix(uint64(id.RDD), uint64(id.Partition)), uint64(skip))
}

// remote reads a peer's copy, a frame at a time.
type remote struct {
	header
	ctx    context.Context
	client *transfer.Client
	m      *Manager // nil in the driver
	id     ident.Block
	at     transfer.Peer

	read     int64
	response *transfer.Response
	frames   *frames.Reader
}

// persist calls try until it succeeds, or fails in a way that another try would not mend.
func (r *remote) persist(try func() error) error {
	for resumes := 0; ; resumes++ {
		err := try()
		_, refused := errors.AsType[*transfer.RemoteError](err)
		if err == nil || errors.Is(err, io.EOF) {
			return err
		}
		r.close()
		if refused || resumes == maxResumes || r.ctx.Err() != nil {
			return err
		}
	}
}

func (r *remote) open() error { return r.persist(r.connect) }

func (r *remote) connect() (err error) {
	r.response, err = r.client.Open(r.ctx, r.at, transfer.OpBlockRead, wire.AppendInts(appendID(nil, r.id), r.read))
	if err != nil {
		return err
	}
	r.frames = frames.NewReader(r.response, streamTag(r.id, r.read))
	first, err := r.frames.Next(true)
	if errors.Is(err, io.EOF) {
		err = wire.ErrMalformed
	}
	if err != nil {
		return err
	}
	h, err := parseHeader(first)
	switch {
	case err != nil:
	case r.serial == 0:
		r.header = h
	case r.serial != h.serial:
		err = &transfer.RemoteError{Message: "the copy was replaced while it was being read"}
	}
	return err
}

func (r *remote) next(keep bool) (p part, err error) {
	err = r.persist(func() (err error) {
		if r.response == nil {
			if err := r.connect(); err != nil {
				return err
			}
		}
		p.frame, err = r.frames.Next(keep)
		return err
	})
	if errors.Is(err, io.EOF) {
		_ = r.response.Finish() // the block is whole; this only saves the connection
	}
	r.read++
	return p, err
}

func (r *remote) withdraw() {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	r.m.queueReport(Copy{Block: r.id, Executor: r.at.Executor})
}

func (r *remote) close() {
	if r.response != nil {
		r.response.Close()
		r.response = nil
	}
}

// Handlers serve the executor's blocks to its peers, and take copies of theirs.
func (m *Manager) Handlers() transfer.Handlers {
	return transfer.Handlers{transfer.OpBlockRead: m.serveRead, transfer.OpBlockAdopt: m.serveAdopt}
}

func (m *Manager) serveRead(_ context.Context, c *transfer.Call) error {
	in := wire.NewReader(c.Body)
	id, skip := readID(in), in.Int()
	if err := in.Close(); err != nil {
		return err
	}
	src, h := m.openLocal(id)
	if src == nil {
		return fmt.Errorf("the block was %w on executor %s", transfer.ErrNotFound, m.opts.Self.Executor)
	}
	defer src.close()
	out := frames.NewWriter(c, streamTag(id, skip))
	var buf []byte
	for err := out.Append(h.encode()); ; skip-- {
		if err != nil {
			return err
		}
		var p part
		p, err = src.next(false)
		switch {
		case errors.Is(err, io.EOF):
			_, err = out.End()
			return err
		case err != nil:
			src.withdraw()
		case skip > 0:
			err = c.Alive()
		default:
			if p.frame, err = p.encode(&buf); err == nil {
				err = out.Append(p.frame)
			}
		}
	}
}
