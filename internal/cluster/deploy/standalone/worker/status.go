package worker

import (
	"cmp"
	"slices"
)

// Status is a snapshot of a worker. Sizes are in bytes. Its JSON is the worker's API, so it only grows.
type Status struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	// Address is that of the shuffle service, and Master the master's URL.
	Address    string          `json:"address"`
	Master     string          `json:"master"`
	Registered bool            `json:"registered"`
	Draining   bool            `json:"draining"`
	Cores      int             `json:"cores"`
	CoresUsed  int             `json:"cores_used"`
	Memory     int64           `json:"memory"`
	MemoryUsed int64           `json:"memory_used"`
	Processes  []ProcessStatus `json:"processes,omitempty"`
}

// ProcessStatus describes an executor or a submitted driver that is starting or running.
type ProcessStatus struct {
	App    string `json:"application"`
	ID     string `json:"id"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory"`
}

// Status describes the worker.
func (w *Worker) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Status{
		ID: w.self.Id, Host: w.self.Host, Address: w.self.Service, Master: "iskra://" + w.opts.Master.Addr,
		Registered: w.joined, Draining: w.self.Draining, Cores: w.opts.Cores, Memory: w.opts.Memory,
	}
	for _, p := range w.processes {
		s.CoresUsed += p.cores
		s.MemoryUsed += p.memory
		s.Processes = append(s.Processes, ProcessStatus{p.app, p.id, p.cores, p.memory})
	}
	slices.SortFunc(s.Processes, func(a, b ProcessStatus) int { return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.ID, b.ID)) })
	return s
}
