package storagetest

import (
	"cmp"
	"encoding/binary"
	"io"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/store/scratch/disk"
)

// Disk is the real disk, with faults on demand. It counts its operations and open descriptors.
type Disk struct {
	Calls atomic.Int64
	open  atomic.Int64
	fault atomic.Pointer[func(op, path string) error]
}

// Inject has f asked before each create, write, close, open and read. Its error is the operation's.
// nil ends the faults.
func (d *Disk) Inject(f func(op, path string) error) { d.fault.Store(&f) }

func (d *Disk) check(op, path string) error {
	d.Calls.Add(1)
	if f := d.fault.Load(); f != nil && *f != nil {
		return (*f)(op, path)
	}
	return nil
}

// Create implements disk.FS.
func (d *Disk) Create(path string) (io.WriteCloser, error) {
	if err := d.check("create", path); err != nil {
		return nil, err
	}
	f, err := disk.OS{}.Create(path)
	if err != nil {
		return nil, err
	}
	d.open.Add(1)
	return &writeFile{f, d, path}, nil
}

// Open implements disk.FS.
func (d *Disk) Open(path string) (disk.File, error) {
	if err := d.check("open", path); err != nil {
		return nil, err
	}
	f, err := disk.OS{}.Open(path)
	if err != nil {
		return nil, err
	}
	d.open.Add(1)
	return &readFile{f, d, path}, nil
}

// Remove implements disk.FS.
func (d *Disk) Remove(path string) error { return os.Remove(path) }

// Descriptors is how many files are open.
func (d *Disk) Descriptors() int64 { return d.open.Load() }

type writeFile struct {
	io.WriteCloser
	d    *Disk
	path string
}

// Write fails as a full disk does, half way.
func (f *writeFile) Write(p []byte) (int, error) {
	if err := f.d.check("write", f.path); err != nil {
		n, _ := f.WriteCloser.Write(p[:len(p)/2])
		return n, err
	}
	return f.WriteCloser.Write(p)
}

func (f *writeFile) Close() error {
	f.d.open.Add(-1)
	return cmp.Or(f.WriteCloser.Close(), f.d.check("close", f.path))
}

type readFile struct {
	disk.File
	d    *Disk
	path string
}

func (f *readFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.d.check("read", f.path); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *readFile) Close() error {
	f.d.open.Add(-1)
	return f.File.Close()
}

// Tap watches and breaks connections above TLS, where it can do what a peer's bad memory could.
type Tap struct {
	// Requests counts those that were sent.
	Requests atomic.Int64
	fault    atomic.Pointer[func(*Traffic) error]
}

// Traffic is bytes that have just been received.
type Traffic struct {
	Addr string
	// Bytes may be changed. They start at Offset in the response to Request.
	Bytes, Request []byte
	Offset         int64
	// Closed is closed when the client closes the connection.
	Closed <-chan struct{}
}

// Flip changes one bit of the response's byte at offset, and reports whether that is among these.
func (t *Traffic) Flip(offset int64) bool {
	i := offset - t.Offset
	if i < 0 || i >= int64(len(t.Bytes)) {
		return false
	}
	t.Bytes[i] ^= 0x10
	return true
}

// Inject has f see all that is received. Its error breaks the connection. nil ends the faults.
func (t *Tap) Inject(f func(*Traffic) error) { t.fault.Store(&f) }

func (t *Tap) wrap(conn net.Conn, addr string) net.Conn {
	closed := make(chan struct{})
	return &tapped{Conn: conn, tap: t, traffic: Traffic{Addr: addr, Closed: closed}, closed: sync.OnceFunc(func() { close(closed) })}
}

type tapped struct {
	net.Conn
	tap     *Tap
	traffic Traffic
	closed  func()
}

func (c *tapped) Write(p []byte) (int, error) {
	c.tap.Requests.Add(1)
	c.traffic.Request, c.traffic.Offset = p, 0
	return c.Conn.Write(p)
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if f := c.tap.fault.Load(); n > 0 && f != nil && *f != nil {
		c.traffic.Bytes = p[:n]
		if err := (*f)(&c.traffic); err != nil {
			return 0, err
		}
	}
	c.traffic.Offset += int64(n)
	return n, err
}

func (c *tapped) Close() error {
	c.closed()
	return c.Conn.Close()
}

// Noise gives n bytes that depend only on the seed, and do not compress.
func Noise(seed uint64, n int) []byte {
	b := make([]byte, n+8)
	x := seed*0x9e3779b97f4a7c15 + 1
	for i := 0; i < n; i += 8 {
		x = x*6364136223846793005 + 1442695040888963407
		binary.LittleEndian.PutUint64(b[i:], x^x>>29)
	}
	return b[:n:n]
}

// HugeSize is the size of a block that must move in bounded pieces. It is above 2 GiB only with
// ISKRA_TEST_HUGE=1.
func HugeSize() int64 {
	if os.Getenv("ISKRA_TEST_HUGE") == "1" {
		return 2<<30 + 128<<20
	}
	return 64 << 20
}

// LiveHeap collects, and gives the bytes that are left.
func LiveHeap() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// Eventually waits for background work that announces its end to nobody.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
