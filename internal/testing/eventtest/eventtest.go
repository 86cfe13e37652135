// Package eventtest makes up the events of an application, for tests of what reads them.
package eventtest

import (
	"time"

	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/base/metrics"
	"github.com/iskra-go/iskra/internal/base/site"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/stage"
)

// Executors are those that a [Story] starts with. Each has two cores.
var Executors = []ident.Executor{"1", "2"}

// Story tells events to a reader, on a clock of its own.
type Story struct {
	Now  time.Time
	tell func(event.Record)
	task ident.Task
}

// Begin starts an application whose id is "app".
func Begin(tell func(event.Record)) *Story {
	s := &Story{Now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), tell: tell}
	s.Post(event.AppStart{ID: "app", Name: "story", Master: "local-cluster[2,2,512]"})
	for _, id := range Executors {
		s.Post(event.ExecutorAdded{Executor: id, Host: "host-" + string(id), Cores: 2, Memory: 512 << 20})
	}
	return s
}

// Post tells events that happen now.
func (s *Story) Post(events ...event.Event) {
	for _, e := range events {
		s.tell(event.Record{Time: s.Now, Event: e})
	}
}

// Stage describes a stage of one step, made on the line of the stage's number.
func Stage(id ident.Stage, partitions int, writes ident.Shuffle, reads ...ident.Shuffle) event.StageInfo {
	at := site.Site{Op: "Map", File: "main.go", Line: int(id)}
	return event.StageInfo{
		Stage: id, Site: at, Partitions: partitions, Shuffle: writes, Reducers: partitions, Reads: reads,
		Steps: []event.Step{{RDD: ident.RDD(id + 1), Site: at, Partitions: partitions, Reads: reads}},
	}
}

// Launch starts a task.
func (s *Story) Launch(stageID ident.Stage, partition int) event.TaskInfo {
	s.task++
	t := event.TaskInfo{Task: s.task, Stage: stageID, Partition: partition, Executor: Executors[partition%len(Executors)]}
	s.Post(event.TaskStart{TaskInfo: t})
	return t
}

// Task runs a task that succeeds after its RunTime.
func (s *Story) Task(stageID ident.Stage, partition int, m metrics.Task) {
	t := s.Launch(stageID, partition)
	s.Now = s.Now.Add(m.RunTime)
	s.Post(event.TaskEnd{TaskInfo: t, Outcome: stage.Succeeded, Duration: m.RunTime, Metrics: m})
}

// Job runs every task of the stages in turn. With no figures given, each takes a millisecond.
func (s *Story) Job(id ident.Job, figures func(stageID ident.Stage, partition int) metrics.Task, stages ...event.StageInfo) {
	s.Post(event.JobStart{Job: id, Site: site.Site{Op: "Count", File: "main.go", Line: 99}, Stages: stages})
	for _, st := range stages {
		s.Post(event.StageStart{Stage: st.Stage, Job: id, Tasks: st.Partitions})
		for p := range st.Partitions {
			m := metrics.Task{RunTime: time.Millisecond}
			if figures != nil {
				m = figures(st.Stage, p)
			}
			s.Task(st.Stage, p, m)
		}
		s.Post(event.StageEnd{Stage: st.Stage, Outcome: stage.Succeeded})
	}
	s.Post(event.JobEnd{Job: id, Outcome: stage.Succeeded})
}
