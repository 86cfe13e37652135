package rpc

import (
	"errors"
	"sync"
)

// Join connects n to another node of this process, with no socket, key or
// encoding, and returns n's view of it. In all else it is like a dialled connection.
func (n *Node) Join(other *Node) *Peer {
	near, far := newPeer(n, other.hello()), newPeer(other, n.hello())
	out, back := &localLink{far: far}, &localLink{far: near}
	near.link, far.link = out, back
	for _, l := range []*localLink{out, back} {
		if err := l.far.node.adopt(l.far, "", l.watch); err != nil {
			l.far.end(err)
		}
	}
	return near
}

// A localLink hands packets straight to the far side's peer.
type localLink struct {
	far *Peer

	mu         sync.Mutex
	shut       bool
	delivering sync.WaitGroup
}

var errHungUp = errors.New("the peer hung up")

func (l *localLink) post(pk packet) error {
	l.mu.Lock()
	if l.shut {
		l.mu.Unlock()
		return l.far.Err()
	}
	l.delivering.Add(1)
	l.mu.Unlock()
	defer l.delivering.Done()
	l.far.receive(pk)
	return nil
}

func (l *localLink) cut() { l.far.end(errHungUp) }

// watch does what a socket's reader does last: it reports the end, after every delivery.
func (l *localLink) watch() {
	<-l.far.Done()
	l.mu.Lock()
	l.shut = true
	l.mu.Unlock()
	l.delivering.Wait()
	l.far.node.forget(l.far)
}
