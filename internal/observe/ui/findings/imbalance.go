package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/iskra-go/iskra/internal/base/human"
	"github.com/iskra-go/iskra/internal/base/metrics"
)

const (
	skewRatio   = 3
	skewRecords = 10_000
	skewBytes   = 16 << 20
	// Files of uneven size are common, so they are a finding only if they cost this much time.
	skewedInputTime = time.Second
	maxKeys         = 5

	slowRatio    = 2
	slowMinTasks = 3
	slowMargin   = 250 * time.Millisecond

	stragglerRatio  = 5
	stragglerMargin = 5 * time.Second
)

func skew(s Stage) *Finding {
	if len(s.Tasks) == 0 {
		return nil
	}
	if f := skewInProgress(s); f != nil {
		return f
	}
	records := func(n int64) string { return human.Count(n) + " records" }
	return cmp.Or(skewBy(s, recordsOf, skewRecords, records), skewBy(s, bytesOf, skewBytes, human.Bytes))
}

func skewBy(s Stage, size func(Task) int64, floor int64, show func(int64) string) *Finding {
	hot := largest(s.Tasks, size)
	others := without(s.Tasks, hot.Partition)
	usual, usualTime := median(others, size), median(others, timeOf)
	if len(others) == 0 || size(hot) < floor || size(hot) < skewRatio*usual {
		return nil
	}
	if !s.Shuffled && hot.Time-usualTime < skewedInputTime {
		return nil
	}
	f := &Finding{
		Kind: Skew, Partition: new(hot.Partition),
		Title: fmt.Sprintf("Partition %d is skewed", hot.Partition),
		Detail: fmt.Sprintf("It read %s and took %s, where the median task read %s and took %s.",
			show(size(hot)), human.Duration(hot.Time), show(usual), human.Duration(usualTime)),
		Advice: "No single key is a twentieth of the shuffle, so try more partitions, or a partitioner that spreads the keys. " +
			"If the skew stays, CountByKey on a Sample shows which keys cause it.",
	}
	if !s.Shuffled {
		f.Advice = "One input is far larger than the rest, and a gzip file cannot be split. Split the file, or call Repartition after reading."
	}
	blame(f, keysOf(s, hot.Partition, hot.Records))
	return f
}

// skewInProgress needs no figures from the hot task, which is the one that has not ended.
func skewInProgress(s Stage) *Finding {
	usual := median(s.Tasks, recordsOf)
	for _, t := range s.Running {
		keys := keysOf(s, t.Partition, 0)
		if len(keys) == 0 || keys[0].Records < max(skewRecords, skewRatio*usual) || len(s.Tasks) < s.Partitions/2 {
			continue
		}
		f := &Finding{
			Kind: Skew, Partition: new(t.Partition),
			Title: fmt.Sprintf("Partition %d is skewed", t.Partition),
			Detail: fmt.Sprintf("It is still running after %s, where the median task read %s records and took %s.",
				human.Duration(t.Time), human.Count(usual), human.Duration(median(s.Tasks, timeOf))),
		}
		blame(f, keys)
		return f
	}
	return nil
}

// keysOf gives the keys that are each a twentieth or more of a partition's records.
func keysOf(s Stage, partition int, records int64) []metrics.HeavyKey {
	var keys []metrics.HeavyKey
	for _, k := range s.HeavyKeys {
		if k.Partition == partition && k.Records >= records/20 {
			keys = append(keys, k)
		}
	}
	slices.SortStableFunc(keys, func(a, b metrics.HeavyKey) int { return cmp.Compare(b.Records, a.Records) })
	return keys[:min(len(keys), maxKeys)]
}

func blame(f *Finding, keys []metrics.HeavyKey) {
	if len(keys) == 0 {
		return
	}
	f.Keys = keys
	f.Detail += fmt.Sprintf(" The key %q alone has about %s records.", keys[0].Key, human.About(keys[0].Records))
	f.Advice = "More partitions will not help, since one key stays together. Filter the key out if it is a placeholder; " +
		"combine with ReduceByKey rather than GroupByKey; broadcast the small side of a join; or add a salt to the key."
}

// slowHost compares hosts, or executors if there is only one host.
func slowHost(s Stage) *Finding {
	place := func(t Task) string { return t.Host }
	noun := "Host"
	if !slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.Host != s.Tasks[0].Host }) {
		place = func(t Task) string { return string(t.Executor) }
		noun = "Executor"
	}
	groups := map[string][]Task{}
	for _, t := range s.Tasks {
		groups[place(t)] = append(groups[place(t)], t)
	}
	var slowest string
	var slow time.Duration
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if m := median(groups[name], timeOf); len(groups[name]) >= slowMinTasks && m > slow {
			slowest, slow = name, m
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.Tasks), func(t Task) bool { return place(t) == slowest })
	usual := median(others, timeOf)
	if len(others) < slowMinTasks || slow < slowRatio*usual || slow-usual < slowMargin {
		return nil
	}
	if 2*median(groups[slowest], bytesOf) > 3*median(others, bytesOf) { // it had more to do
		return nil
	}
	return &Finding{
		Kind:  SlowHost,
		Title: fmt.Sprintf("%s %s is slow", noun, slowest),
		Detail: fmt.Sprintf("Its median task took %s, against %s elsewhere, for as much data.",
			human.Duration(slow), human.Duration(usual)),
		Advice: "Look there for other load, a slow disk or swapping. Set speculation to true, so that slow tasks are also tried elsewhere.",
	}
}

func straggler(s Stage) *Finding {
	if len(s.Tasks) < max(3, s.Partitions/2) {
		return nil
	}
	slow, usual := largest(slices.Concat(s.Tasks, s.Running), timeOf), median(s.Tasks, timeOf)
	if slow.Time < stragglerRatio*usual || slow.Time-usual < stragglerMargin {
		return nil
	}
	return &Finding{
		Kind: Straggler, Partition: new(slow.Partition),
		Title: fmt.Sprintf("Partition %d holds the stage up", slow.Partition),
		Detail: fmt.Sprintf("It has taken %s on executor %s, against a median of %s.",
			human.Duration(slow.Time), slow.Executor, human.Duration(usual)),
		Advice: "It may have more records or costlier ones, or be waiting for something. The CPU profile and the executor's goroutines " +
			"show which. Repartition spreads costly records, and speculation gets round a stuck task.",
	}
}
