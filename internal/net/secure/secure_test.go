package secure

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAKeyNeverPrints(t *testing.T) {
	key := NewKey()
	holder := struct {
		Exported   Key
		unexported Key
	}{key, key}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		fmt.Fprintf(&out, verb+verb, key, holder)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", key, "holder", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	for _, form := range []string{key.Reveal(), strings.Trim(fmt.Sprintf("%d", key.secret.bits()), "[]")} {
		if strings.Contains(out.String(), form) {
			t.Errorf("the key shows in %s", &out)
		}
	}
	if back, err := ParseKey(key.Reveal()); err != nil || back.ID() != key.ID() || key.ID() == NewKey().ID() {
		t.Errorf("ParseKey(Reveal()) = %v, %v; want %v", back, err, key)
	}
}

func TestSecretFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "secret")
	if _, err := ReadSecret(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "--secret-file") {
		t.Errorf("a missing secret gives %v, want its path and the fix", err)
	}
	first, created, err := ReadOrCreateSecret(path)
	if err != nil || !created {
		t.Fatalf("ReadOrCreateSecret() = %v, %v", created, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v; want mode 0600", info, err)
	}
	if again, created, err := ReadOrCreateSecret(path); err != nil || created || again.ID() != first.ID() {
		t.Errorf("a second call gives %v, %v, %v; want %v", again, created, err, first)
	}
	for _, text := range []string{"", "hunter2\n", strings.Repeat("x", 5000)} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := ReadOrCreateSecret(path); err == nil || !strings.Contains(err.Error(), "not a secret file") {
			t.Errorf("a file of %d bytes gives %v", len(text), err)
		}
	}
}

// announce answers each connection with the protocol and the key that it proved.
func announce(t *testing.T, keys ...Key) *Port {
	port, err := Listen("127.0.0.1:0", keys...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	for _, protocol := range []string{"a", "b"} {
		l := port.Listener(protocol)
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				fmt.Fprint(conn, protocol, conn.(*Conn).Key)
				conn.Close()
			}
		}()
	}
	return port
}

func TestOnePortServesSeveralProtocolsAndKeys(t *testing.T) {
	one, two := NewKey(), NewKey()
	port := announce(t, one)
	port.Admit(two)
	for _, key := range []Key{one, two} {
		for _, protocol := range []string{"a", "b"} {
			conn, err := Dial(t.Context(), port.Addr().String(), key, protocol)
			if err != nil {
				t.Fatal(err)
			}
			if got, _ := io.ReadAll(conn); string(got) != protocol+string(key.ID()) {
				t.Errorf("protocol %s with %v reached %q", protocol, key, got)
			}
			conn.Close()
		}
	}
	port.Revoke(two.ID())
	if _, err := Dial(t.Context(), port.Addr().String(), two, "a"); !errors.Is(err, ErrWrongKey) {
		t.Errorf("a revoked key gives %v, want ErrWrongKey", err)
	}
	if _, err := Dial(t.Context(), port.Addr().String(), one, "c"); err == nil {
		t.Error("an unknown protocol was accepted")
	}
	if _, err := Dial(t.Context(), port.Addr().String(), Key{}, "a"); err == nil {
		t.Error("the zero key was accepted")
	}
}

// A key's ID is public, so claiming it must get a client nowhere, even one that holds another admitted key.
func TestClaimingAKeyIsNotHoldingIt(t *testing.T) {
	victim, neighbour := NewKey(), NewKey()
	port := announce(t, victim, neighbour)
	theirs, _ := victim.identity()
	ours, _ := neighbour.identity()
	for name, certs := range map[string][]tls.Certificate{
		"no certificate":                    nil,
		"another key's certificate":         {ours.cert},
		"the certificate without its proof": {{Certificate: theirs.cert.Certificate, PrivateKey: ours.cert.PrivateKey}},
	} {
		conn, err := tls.Dial("tcp", port.Addr().String(), &tls.Config{InsecureSkipVerify: true, ServerName: string(victim.ID()), NextProtos: []string{"a"}, Certificates: certs})
		if err != nil {
			continue
		}
		if got, err := io.ReadAll(conn); len(got) > 0 || err == nil {
			t.Errorf("%s: read %q, %v; want a refusal", name, got, err)
		}
		conn.Close()
	}
}

func TestAnIdleSocketHoldsUpNeitherPeersNorClose(t *testing.T) {
	key := NewKey()
	port := announce(t, key)
	idle, err := net.Dial("tcp", port.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer idle.Close()
	conn, err := Dial(t.Context(), port.Addr().String(), key, "a")
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	port.Close()
	if _, err := idle.Read(make([]byte, 1)); err == nil {
		t.Error("the idle socket outlived the port")
	}
}

func BenchmarkHandshake(b *testing.B) {
	key := NewKey()
	port, err := Listen("127.0.0.1:0", key)
	if err != nil {
		b.Fatal(err)
	}
	defer port.Close()
	l := port.Listener("a")
	for b.Loop() {
		near, err := Dial(b.Context(), port.Addr().String(), key, "a")
		if err != nil {
			b.Fatal(err)
		}
		far, _ := l.Accept()
		near.Close()
		far.Close()
	}
}
