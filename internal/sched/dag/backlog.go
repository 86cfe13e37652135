package dag

import "github.com/iskra-go/iskra/internal/sched"

// The results of a streamed job wait in the driver's memory until its caller takes them. While too many
// bytes are waiting, the job is held: its last stage launches no tasks, and leaves its slots to others.

// Taken notes that a streamed job's caller is done with some results.
func (g *Graph) Taken(ev sched.ResultsTaken) {
	if j := g.jobs[ev.Job]; j != nil {
		j.taken += ev.Bytes
		g.reviewBacklog(j)
	}
}

// withdraw stops counting a result that will not reach the caller.
func (g *Graph) withdraw(j *job, result *item) {
	j.bytes -= result.bytes
	result.bytes = 0
	g.reviewBacklog(j)
}

// reviewBacklog lets a held job go on only at half the limit, so that it does not stop again at once.
func (g *Graph) reviewBacklog(j *job) {
	limit := g.cfg.MaxBacklog
	if j.held {
		limit /= 2
	}
	held := j.Streamed && j.bytes-j.taken > limit
	if held == j.held {
		return
	}
	j.held = held
	if s := j.goal(); s.active && held {
		s.set.Pause()
	} else if s.active {
		s.set.Resume(s.attempt, g.preferences(s))
	}
}

// held says whether a stage is the last of a job that is held.
func (s *stageState) held() bool { return s.output.kind == results && s.output.job.held }
