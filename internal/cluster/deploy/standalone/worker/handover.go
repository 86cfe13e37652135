package worker

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/store/shuffle"
)

const (
	handoverProtocol = "iskra-handover"
	// stallTimeout bounds each read and write of a handover.
	stallTimeout   = 20 * time.Second
	handoverBuffer = 256 << 10
	maxHeader      = 16 << 10
)

// newHolderName names the new holder of an executor's map outputs. The name is new, so
// that nothing which the driver believes of the old holder applies to it.
func newHolderName(holder string) string {
	executor, _, _ := strings.Cut(holder, ".")
	return executor + "." + strings.ToLower(rand.Text()[:8])
}

// deadlineConn is a connection on which every read and write has a deadline.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // a closed connection fails below
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// handOver copies the map outputs in dir to the worker at addr, and returns where that one put them.
func (w *Worker) handOver(ctx context.Context, addr string, header *protocol.HandOver, dir string) (string, error) {
	dial, cancel := context.WithTimeout(ctx, secure.HandshakeTimeout)
	defer cancel()
	conn, err := secure.Dial(dial, addr, w.secret, handoverProtocol)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	out := bufio.NewWriterSize(deadlineConn{conn}, handoverBuffer)
	if _, err := protodelim.MarshalTo(out, header); err != nil {
		return "", err
	}
	if err := pack(out, dir); err != nil {
		return "", err
	}
	if err := out.Flush(); err != nil {
		return "", err
	}
	reply := new(protocol.HandedOver)
	if err := (protodelim.UnmarshalOptions{MaxSize: maxHeader}).UnmarshalFrom(bufio.NewReader(deadlineConn{conn}), reply); err != nil {
		return "", err
	}
	if reply.GetError() != "" {
		return "", errors.New(reply.GetError())
	}
	return reply.GetDir(), nil
}

// pack skips what vanishes under it: the driver may release a shuffle, or end, at any time.
func pack(w io.Writer, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	archive := tar.NewWriter(w)
	for _, e := range entries {
		if !shuffle.IsOutputFile(e.Name()) {
			continue
		}
		if err := packFile(archive, dir, e.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return archive.Close()
}

func packFile(archive *tar.Writer, dir, name string) error {
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Typeflag: tar.TypeReg, Format: tar.FormatGNU}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}

func (w *Worker) acceptHandovers(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		// The port admits applications' keys too, and this is not for them.
		if conn.(*secure.Conn).Key != w.secret.ID() {
			conn.Close()
			continue
		}
		w.running.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(w.ctx, func() { conn.Close() })()
			dir, err := w.takeOver(bufio.NewReaderSize(deadlineConn{conn}, handoverBuffer))
			reply := &protocol.HandedOver{Dir: dir}
			if err != nil {
				w.log.Warn("cannot take over map outputs", "from", conn.RemoteAddr().String(), "error", err)
				reply.Error = protocol.Text(err.Error())
			}
			_, _ = protodelim.MarshalTo(deadlineConn{conn}, reply) // with no answer, the sender tries another worker
		})
	}
}

// takeOver stores a peer's map outputs. The checksums inside them guard the copy as they did the original.
func (w *Worker) takeOver(in *bufio.Reader) (string, error) {
	h := new(protocol.HandOver)
	if err := (protodelim.UnmarshalOptions{MaxSize: maxHeader}).UnmarshalFrom(in, h); err != nil {
		return "", err
	}
	_, badKey := secure.ParseKey(h.GetKey())
	if err := cmp.Or(protocol.CheckVersion(h.GetVersion(), w.self.Id), protocol.CheckID(h.GetApp()), protocol.CheckID(h.GetHolder()), badKey); err != nil {
		return "", err
	}
	if err := w.beginHandover(h); err != nil {
		return "", err
	}
	defer w.handovers.Done()
	dir := w.dir.Join("apps", h.GetApp(), h.GetHolder())
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	if err := unpack(in, dir); err != nil {
		w.remove(dir)
		return "", err
	}
	return dir, nil
}

func (w *Worker) beginHandover(h *protocol.HandOver) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.self.Draining {
		return fmt.Errorf("%s is draining too", w.self.Id)
	}
	if err := w.admit(h.GetApp(), h.GetKey()); err != nil {
		return err
	}
	w.handovers.Add(1)
	return nil
}

func unpack(r io.Reader, dir string) error {
	archive := tar.NewReader(r)
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// A PAX record could describe a sparse file, which is far larger than what was sent.
		if h.Typeflag != tar.TypeReg || len(h.PAXRecords) > 0 || protocol.CheckID(h.Name) != nil || !shuffle.IsOutputFile(h.Name) {
			return fmt.Errorf("%.200q is not a map output", h.Name)
		}
		f, err := os.OpenFile(filepath.Join(dir, h.Name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, archive)
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
}
