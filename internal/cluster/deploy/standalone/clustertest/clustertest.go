// Package clustertest gives a test a standalone cluster on loopback, whose workers may differ.
//
// The master and the workers run in the test's process. The executors are processes of the test
// binary, which so needs a TestMain that calls iskra.ServeIfExecutor.
package clustertest

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/master"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/programs"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/worker"
	"github.com/iskra-go/iskra/internal/net/secure"
)

// testTimeout is reached only by a test that fails.
const testTimeout = 2 * time.Minute

// Worker is what a worker offers. With the default settings, its one executor gets all of it.
type Worker struct {
	Cores  int
	Memory int64
}

// Start starts a cluster that lasts until the test ends, and gives the settings of an application that runs on it.
func Start(t testing.TB, workers ...Worker) map[string]string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	secretFile := filepath.Join(t.TempDir(), "secret")
	secret, _, err := secure.ReadOrCreateSecret(secretFile)
	check(err)
	dir := t.TempDir()
	m, err := master.Start(master.Options{Listen: "127.0.0.1:0", Dir: dir, Secret: secret, Logger: log, Timeout: testTimeout, Grace: testTimeout})
	check(err)
	t.Cleanup(func() { m.Close() })
	linkProgram(dir)

	target := standalone.Target{Addr: m.Addr(), SecretFile: secretFile}
	for _, offer := range workers {
		dir := t.TempDir()
		w, err := worker.Start(t.Context(), worker.Options{Master: target, Dir: dir, Cores: offer.Cores, Memory: offer.Memory, Listen: "127.0.0.1:0", Logger: log})
		check(err)
		t.Cleanup(func() { w.Close() })
		linkProgram(dir)
		for deadline := time.Now().Add(testTimeout); !w.Status().Registered; time.Sleep(2 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("a worker did not join the master")
			}
		}
	}
	return map[string]string{"master": "iskra://" + m.Addr(), "secret-file": secretFile, "driver.listen": "127.0.0.1:0"}
}

// linkProgram puts the test binary in a directory's store, which saves most of a short test's time. If it cannot, the binary travels.
func linkProgram(dir string) {
	path, _ := os.Executable()
	if hash, err := ownHash(); err == nil {
		_ = os.Link(path, filepath.Join(dir, "programs", hash))
	}
}

var ownHash = sync.OnceValues(func() (string, error) {
	path, _ := os.Executable()
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return programs.Hash(f)
})
