package store

//go:generate protoc -I ../.. --go_out=../.. --go_opt=paths=source_relative internal/store/storagepb/storage.proto

import (
	"cmp"
	"log/slog"
	"maps"
	"net"
	"time"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/net/secure"
	"github.com/iskra-go/iskra/internal/net/transfer"
)

// Network says how a process takes part in bulk transfers.
type Network struct {
	// Listener is a secure.Port's, for transfer.Protocol. The Driver or Executor closes it.
	Listener net.Listener
	// Host is the name at which others reach it.
	Host string
	Key  secure.Key
	// Dial replaces transfer.DialWith(Key), so that tests can break connections.
	Dial transfer.Dialer
}

func (n *Network) addr() string {
	if n == nil {
		return ""
	}
	_, port, _ := net.SplitHostPort(n.Listener.Addr().String()) // a TCP address always has one
	return net.JoinHostPort(n.Host, port)
}

func (n *Network) client(c *conf.Config) *transfer.Client {
	o := transfer.ClientOptions{Timeout: c.TransferTimeout, ConnectTimeout: c.ConnectTimeout}
	if n != nil {
		if o.Dial = n.Dial; o.Dial == nil {
			o.Dial = transfer.DialWith(n.Key)
		}
	}
	return transfer.NewClient(o)
}

// serve returns the function that stops the server.
func (n *Network) serve(timeout time.Duration, sets ...transfer.Handlers) (stop func()) {
	if n == nil {
		return func() {}
	}
	all := make(transfer.Handlers)
	for _, h := range sets {
		maps.Copy(all, h)
	}
	return transfer.Serve(n.Listener, timeout, all).Close
}

func orDiscard(l *slog.Logger) *slog.Logger { return cmp.Or(l, slog.New(slog.DiscardHandler)) }
