package dag

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/sched"
)

// results is the dataset of a result stage. Its data goes to the job's caller, so it cannot be lost.
type results struct {
	dataset
	job *job
}

func (d *results) has(index int) bool { return d.items[index].known }
func (d *results) name() string       { return fmt.Sprintf("the result of job %d", d.job.Job) }

func newResults(j *job) *results {
	d := &results{job: j}
	// No other job can come to read it, so it goes with its stage.
	d.dataset = dataset{kind: d, items: make([]item, len(j.Partitions)), released: true}
	return d
}

// admit counts a result toward the limit, in place of any earlier one for the same index.
func (g *Graph) admit(j *job, result *item, bytes int64) bool {
	j.bytes += bytes - result.bytes
	result.bytes = bytes
	g.reviewBacklog(j)
	total := j.bytes
	if j.Streamed {
		total = bytes
	}
	if limit := g.cfg.MaxResultSize; limit > 0 && total > limit {
		g.fail(j, j.Stage.Site.Errorf("%w: at least %d bytes, against a limit of %d; raise it, or write the data to files or stream it with All",
			sched.ErrResultTooLarge, total, limit))
	}
	return j.err == nil
}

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
func (s *stageState) held() bool { return s.results != nil && s.results.job.held }
