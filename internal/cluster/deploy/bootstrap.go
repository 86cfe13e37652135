package deploy

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/net/secure"
)

// Bootstrap is what an executor must know before it can reach its driver.
type Bootstrap struct {
	App      string         `json:"app"`
	Executor ident.Executor `json:"executor"`
	// Driver is the host:port at which to register.
	Driver string     `json:"driver"`
	Key    secure.Key `json:"-"`
	Cores  int        `json:"cores"`
	Memory int64      `json:"memory"`
	// Dir is the executor's own scratch directory.
	Dir string `json:"dir"`
	// Listen is the host:port for the executor to bind, and Host the name at which peers reach it.
	Listen string `json:"listen"`
	Host   string `json:"host"`
	Rack   string `json:"rack,omitempty"`
	// Service is the host:port of the shuffle service that serves Dir, if any.
	// The executor then leaves its map outputs behind when it exits.
	Service string `json:"service,omitempty"`
}

// bootstrapVersion rises with a change that an older program cannot ignore:
// workers and the programs that they launch are built apart.
const bootstrapVersion = 1

type bootstrapLine struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
	Bootstrap
}

// Encode returns b, with its key, as one line of text.
func (b *Bootstrap) Encode() []byte {
	line, err := json.Marshal(bootstrapLine{bootstrapVersion, b.Key.Reveal(), *b})
	if err != nil {
		panic("deploy: " + err.Error()) // strings and numbers always encode
	}
	return append(line, '\n')
}

// DecodeBootstrap reads what Encode wrote.
func DecodeBootstrap(text []byte) (*Bootstrap, error) {
	var line bootstrapLine
	if err := json.Unmarshal(text, &line); err != nil {
		return nil, fmt.Errorf("reading the executor's bootstrap: %w", err)
	}
	if line.Version != bootstrapVersion {
		return nil, fmt.Errorf("the launcher wrote version %d of the executor's bootstrap and this program reads version %d; build it with the cluster's version of iskra",
			line.Version, bootstrapVersion)
	}
	key, err := secure.ParseKey(line.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the executor's bootstrap: %w", err)
	}
	line.Bootstrap.Key = key
	return &line.Bootstrap, nil
}

// parentPipeVariable names the descriptor of a pipe from the launcher. One line
// comes down it, the bootstrap or an empty one, and it closes when the launcher
// dies, however it dies. So the key is in neither arguments nor environment, and
// the program's standard input is left alone.
// Launchers and programs are built apart, so the variable's name never changes.
const parentPipeVariable = "ISKRA_LIFELINE"

type parentPipe struct {
	read    chan struct{} // closed once line is set
	line    []byte
	closed  chan struct{}
	watched atomic.Bool
}

// The pipe is taken before main runs, so that the program's own children do
// not inherit it, and so that a program stuck before Start dies with its launcher too.
var inherited = inheritParentPipe()

func inheritParentPipe() *parentPipe {
	fd, err := strconv.ParseUint(os.Getenv(parentPipeVariable), 10, 64)
	if err != nil {
		return nil
	}
	os.Unsetenv(parentPipeVariable)
	p := &parentPipe{read: make(chan struct{}), closed: make(chan struct{})}
	go p.watch(bufio.NewReader(openInherited(uintptr(fd))))
	return p
}

func (p *parentPipe) watch(pipe *bufio.Reader) {
	// An error of either read means what the end of the pipe means.
	p.line, _ = pipe.ReadBytes('\n')
	close(p.read)
	_, _ = io.Copy(io.Discard, pipe)
	close(p.closed)
	if !p.watched.Load() {
		os.Exit(1)
	}
}

// ReadBootstrap returns this process's bootstrap, or nil if it is not an executor.
func ReadBootstrap() (*Bootstrap, error) {
	if inherited == nil {
		return nil, nil
	}
	<-inherited.read
	if len(inherited.line) == 1 {
		return nil, nil
	}
	return DecodeBootstrap(inherited.line)
}

// Orphaned returns a channel that is closed when the process that launched this
// one has died, or nil if [Launch] did not start it. The caller must then exit.
// Until Orphaned is called, the process does so by itself.
func Orphaned() <-chan struct{} {
	if inherited == nil {
		return nil
	}
	inherited.watched.Store(true)
	return inherited.closed
}
