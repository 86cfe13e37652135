package monitor

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/observe/event"
	"github.com/iskra-go/iskra/internal/stage"
)

// A stage may have 100,000 steps and read as many shuffles. Its description keeps this many of each.
const (
	maxSteps = 48
	maxReads = 256
)

// DescribeStage copies the shape of a stage for [event.JobStart]. The result does not keep s alive.
func DescribeStage(id ident.Stage, s *stage.Stage) event.StageInfo {
	info := event.StageInfo{
		Stage: id, Site: s.Site, Partitions: s.Partitions(), Shuffle: s.Shuffle, Reducers: s.Reducers,
		Omitted: max(0, len(s.Steps)-maxSteps),
	}
	for i, step := range s.Steps {
		var reads []ident.Shuffle
		for _, parent := range step.Shuffles[:min(len(step.Shuffles), maxReads)] {
			reads = append(reads, parent.Shuffle)
			if len(info.Reads) < maxReads && !slices.Contains(info.Reads, parent.Shuffle) {
				info.Reads = append(info.Reads, parent.Shuffle)
			}
		}
		if i >= maxSteps/2 && i < len(s.Steps)-maxSteps/2 {
			continue
		}
		for _, c := range step.Choices {
			// The stand-ins for one operation all have its choices.
			if choice := (event.Choice{Site: step.Site, Text: c.String()}); choice.Text != "" && !slices.Contains(info.Choices, choice) {
				info.Choices = append(info.Choices, choice)
			}
		}
		kept := event.Step{
			RDD: step.RDD, Site: step.Site, Name: step.Name, Partitions: step.Partitions,
			Persisted: step.Persisted, Reads: reads,
		}
		for _, n := range step.Narrow[:min(len(step.Narrow), maxSteps)] {
			kept.Parents = append(kept.Parents, s.Steps[n.Step].RDD)
		}
		info.Steps = append(info.Steps, kept)
	}
	return info
}

func describeApp(app event.AppStart, c *conf.Config) event.AppStart {
	app.Name = c.Name
	app.Master = c.Master.String()
	app.User = cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))
	app.Runtime = runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH
	for _, e := range c.All() {
		app.Settings = append(app.Settings, event.Setting{Key: e.Key, Value: hideSecrets(e.Key, e.Value), Given: e.Set})
	}
	return app
}

// hideSecrets errs on the side of hiding. No setting is meant to hold a secret, but
// people do put credentials in URLs, and an event log is read by others.
func hideSecrets(key, value string) string {
	const hidden = "(hidden)"
	for _, word := range []string{"secret", "token", "password", "credential"} {
		if value != "" && strings.Contains(key, word) && !strings.HasSuffix(key, "-file") {
			return hidden
		}
	}
	scheme, rest, isURL := strings.Cut(value, "://")
	if !isURL {
		return value
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		rest = hidden + rest[at:]
	}
	if path, _, hasQuery := strings.Cut(rest, "?"); hasQuery {
		rest = path + "?" + hidden
	}
	return scheme + "://" + rest
}
