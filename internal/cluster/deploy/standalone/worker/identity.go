package worker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/protocol"
	"github.com/iskra-go/iskra/internal/cluster/deploy/standalone/statedir"
	"github.com/iskra-go/iskra/internal/net/secure"
)

const (
	identityFile = "worker.json"
	// layoutVersion is that of the whole directory.
	layoutVersion = 1
)

// identity is what makes a restarted worker the same worker.
type identity struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Port    int    `json:"port"`
}

func loadIdentity(dir *statedir.Dir) (identity, error) {
	path := dir.Join(identityFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// A worker deletes what it does not need from these, so they must be its own.
		for _, name := range []string{"apps", "logs", "programs"} {
			if entries, _ := os.ReadDir(dir.Join(name)); len(entries) > 0 {
				return identity{}, fmt.Errorf("%s holds files that no worker made; give the worker an empty --dir", dir.Join(name))
			}
		}
		return identity{Version: layoutVersion, ID: "worker-" + strings.ToLower(rand.Text()[:8])}, nil
	} else if err != nil {
		return identity{}, err
	}
	var id identity
	err = json.Unmarshal(data, &id)
	if err == nil && id.Version > layoutVersion {
		return id, fmt.Errorf("%s has format version %d and this worker reads version %d; run the newer iskra that wrote it", path, id.Version, layoutVersion)
	}
	if err != nil || id.Version != layoutVersion || protocol.CheckID(id.ID) != nil {
		return id, fmt.Errorf("%s is damaged; empty the worker's directory to start afresh", path)
	}
	return id, nil
}

// listen opens the shuffle service's port. Unless told another, it takes the one
// it had before, which is where drivers believe their map outputs to be.
func (w *Worker) listen(id identity, route string) (err error) {
	bind, host := standalone.Place(w.opts.Listen, w.opts.Advertise, route)
	bindHost, port, err := net.SplitHostPort(bind)
	if err != nil {
		return err
	}
	chosen := port != "0"
	if !chosen {
		port = strconv.Itoa(id.Port)
	}
	w.port, err = secure.Listen(net.JoinHostPort(bindHost, port), w.secret)
	if err != nil && !chosen && len(w.apps) == 0 {
		w.port, err = secure.Listen(bind, w.secret)
	}
	if err != nil {
		return fmt.Errorf("the shuffle service cannot have port %s: %w; free the port, or choose another with --listen", port, err)
	}
	for _, app := range w.apps {
		w.port.Admit(app.key)
	}
	id.Port = w.port.Addr().Port
	w.bindHost = bindHost
	w.self.Host = host
	w.self.Service = net.JoinHostPort(host, strconv.Itoa(id.Port))
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return statedir.WriteFile(w.dir.Join(identityFile), data)
}
