package kube

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/cluster/deploy"
	"github.com/iskra-go/iskra/internal/net/secure"
)

const (
	programProtocol = "iskra-depot/1"
	// transferTimeout bounds one call, the program's bytes included.
	transferTimeout = 5 * time.Minute
)

type programRequest struct {
	Executor   ident.Executor
	Hash, Host string
}

// A programResponse is followed by the program's bytes, unless it is a refusal.
type programResponse struct {
	Refusal string `json:",omitempty"`
	program
	Bootstrap deploy.Bootstrap // lacks the key, which the pod has, and what only the pod knows
}

// A programServer runs in the driver pod, and gives executor pods the program under the application's key.
type programServer struct {
	program   program
	path      string
	bootstrap deploy.Bootstrap
	admit     func(id ident.Executor, host string) bool
}

// serve answers calls until the listener is closed.
func (s *programServer) serve(l net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		calls.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			_ = conn.SetDeadline(time.Now().Add(transferTimeout))
			_ = s.answer(conn) // the pod sees the failure too, and reports it
		})
	}
}

func (s *programServer) answer(conn io.ReadWriter) error {
	request, err := readLine[programRequest](bufio.NewReader(conn))
	switch {
	case err != nil:
		return err
	case request.Hash != s.program.Hash:
		return writeLine(conn, programResponse{Refusal: "the driver pod has no program with the hash " + request.Hash})
	case !s.admit(request.Executor, request.Host):
		return writeLine(conn, programResponse{Refusal: "this executor is no longer wanted"})
	}
	f, err := os.Open(s.path)
	if err != nil {
		return writeLine(conn, programResponse{Refusal: err.Error()})
	}
	defer f.Close()
	if err := writeLine(conn, programResponse{program: s.program, Bootstrap: s.bootstrap}); err != nil {
		return err
	}
	_, err = io.Copy(conn, f)
	return err
}

var errRefused = errors.New("refused")

// requestProgram asks once for the program, and saves it at path.
func requestProgram(ctx context.Context, addr string, key secure.Key, request programRequest, path string) (*programResponse, error) {
	conn, err := secure.Dial(ctx, addr, key, programProtocol)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(transferTimeout))
	if err := writeLine(conn, request); err != nil {
		return nil, err
	}
	r := bufio.NewReaderSize(conn, 64<<10)
	answer, err := readLine[programResponse](r)
	switch {
	case err != nil:
		return nil, err
	case answer.Refusal != "":
		return nil, fmt.Errorf("%w: %s", errRefused, answer.Refusal)
	}
	answer.Hash = request.Hash
	return answer, answer.save(r, path)
}
