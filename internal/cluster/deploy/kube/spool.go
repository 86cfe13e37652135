package kube

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// spoolMemory is what a spool holds before it takes to a file.
const spoolMemory = 1 << 20

// A spool is a pipe whose writer does not wait for its reader, unless the temporary directory fails.
// Invariant: the bytes in head were written before those in the file.
type spool struct {
	mu         sync.Mutex
	changed    sync.Cond
	head       bytes.Buffer
	file       *os.File
	start, end int64 // of the unread bytes in the file
	closed     bool
}

func newSpool() *spool {
	s := &spool{}
	s.changed.L = &s.mu
	return s
}

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	for ; !s.closed; s.changed.Wait() {
		if s.start == s.end && s.head.Len() < spoolMemory {
			return s.head.Write(p)
		}
		if s.overflow(p) == nil {
			return len(p), nil
		}
	}
	return 0, io.ErrClosedPipe
}

func (s *spool) overflow(p []byte) (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "iskra-output-")
		if err != nil {
			return err
		}
		os.Remove(s.file.Name()) // so that not even a kill leaves it; Windows refuses, and abandon tries again
	}
	if s.start == s.end {
		s.start, s.end = 0, 0
	}
	if _, err := s.file.WriteAt(p, s.end); err != nil {
		return err
	}
	s.end += int64(len(p))
	return nil
}

func (s *spool) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	for ; ; s.changed.Wait() {
		switch {
		case s.head.Len() > 0:
			return s.head.Read(p)
		case s.start < s.end:
			n, err := s.file.ReadAt(p[:min(int64(len(p)), s.end-s.start)], s.start)
			s.start += int64(n)
			return n, err
		case s.closed:
			return 0, io.EOF
		}
	}
}

// finish is the writer's close.
func (s *spool) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.changed.Broadcast()
}

// abandon is the reader's close.
func (s *spool) abandon() {
	s.finish()
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
