package secure

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"
)

// ErrWrongKey means that the other end does not hold the key.
var ErrWrongKey = errors.New("the peer has a different secret")

// HandshakeTimeout bounds the making of a connection when nothing else does.
const HandshakeTimeout = 10 * time.Second

// An identity is the certificate that all holders of a key share.
type identity struct {
	cert   tls.Certificate
	public ed25519.PublicKey
}

func newIdentity(seed []byte) (*identity, error) {
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	// Only the public key is ever checked, so clocks and names cannot break a cluster.
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	return &identity{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, public}, nil
}

// config serves either end. The handshake proves that the peer holds the private
// half of the certificate it shows, and VerifyConnection that this is ours.
func (id *identity) config(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{id.cert},
		NextProtos:                  protocols,
		ClientAuth:                  tls.RequireAnyClientCert,
		InsecureSkipVerify:          true, // of the chain and the name, in favour of the pinned key
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !id.public.Equal(s.PeerCertificates[0].PublicKey) {
				return ErrWrongKey
			}
			return nil
		},
	}
}

// Conn is a connection whose other end holds the key named Key.
type Conn struct {
	*tls.Conn
	Key KeyID
}

// Close closes the socket at once. TLS's close_notify would wait for a peer that
// has stopped reading, and our protocols detect a cut by their framing.
func (c *Conn) Close() error { return c.NetConn().Close() }

// Dial connects to the [Port] at addr, which must hold key and serve protocol.
// Without a deadline in ctx it gives up after [HandshakeTimeout].
func Dial(ctx context.Context, addr string, key Key, protocol string) (*Conn, error) {
	id, err := key.identity()
	if err != nil {
		return nil, err
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, HandshakeTimeout)
		defer cancel()
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	config := id.config(protocol)
	config.ServerName = string(key.ID())
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		raw.Close()
		if errors.As(err, new(tls.RecordHeaderError)) {
			err = fmt.Errorf("what listens there is not iskra: %w", err)
		}
		return nil, fmt.Errorf("handshake with %s: %w", addr, err)
	}
	return &Conn{conn, key.ID()}, nil
}
