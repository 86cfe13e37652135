package rpc

import (
	"errors"
	"net"

	"google.golang.org/grpc/credentials"

	"github.com/iskra-go/iskra/internal/net/secure"
)

// secured tells gRPC's server that package secure has done the handshake, and
// carries the connection to the handler, which must be able to close it.
type secured struct {
	credentials.TransportCredentials
}

func (secured) ServerHandshake(c net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, ok := c.(*secure.Conn)
	if !ok {
		return nil, nil, errors.New("the connection is not secured")
	}
	return conn, securedConn{conn}, nil
}

func (s secured) Clone() credentials.TransportCredentials { return s }

type securedConn struct{ conn *secure.Conn }

func (securedConn) AuthType() string { return "iskra" }
