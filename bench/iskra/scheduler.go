package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/iskra-go/iskra"
)

func (b bench) tasks(ctx context.Context) error {
	n, err := b.size()
	if err != nil {
		return err
	}
	count, sum := 0, 0
	index := func(t *iskra.Task, _ iter.Seq[int]) (int, error) { return t.Partition(), nil }
	if err := iskra.RunJob(ctx, iskra.Range(b.app, 0, 0, n), nil, index, func(_, i int) { count, sum = count+1, sum+i }); err != nil {
		return err
	}
	return b.save(fmt.Sprintf("%d,%d", count, sum))
}

func (b bench) jobs(ctx context.Context) error {
	n, err := b.size()
	if err != nil {
		return err
	}
	lines := make([]string, n)
	for j := range n {
		pairs := iskra.MapToPair(iskra.Range(b.app, 0, 100, 2), func(i int) (int, int) { return i % 10, i + j })
		sums, err := iskra.ReduceByKey(pairs, add, iskra.Partitions(2)).Collect(ctx)
		if err != nil {
			return err
		}
		total := 0
		for _, p := range sums {
			total += p.Value
		}
		lines[j] = fmt.Sprintf("%d,%d,%d", j, len(sums), total)
	}
	return b.save(lines...)
}

func (b bench) wide(ctx context.Context) error {
	n, err := b.size()
	if err != nil {
		return err
	}
	pairs := iskra.Expand(iskra.Range(b.app, 0, n, n), func(m int, emit func(iskra.Pair[int, int])) error {
		for i := range 100 {
			emit(iskra.KV((m+17*i)%n, m+i))
		}
		return nil
	})
	sums, err := iskra.ReduceByKey(pairs, add, iskra.Partitions(n)).Collect(ctx)
	if err != nil {
		return err
	}
	lines := make([]string, len(sums))
	for i, p := range sums {
		lines[i] = fmt.Sprintf("%d,%d", p.Key, p.Value)
	}
	return b.save(lines...)
}

func (b bench) startup(ctx context.Context) error {
	n, err := b.size()
	if err != nil {
		return err
	}
	sum, err := iskra.Range(b.app, 0, n, 2).Reduce(ctx, add)
	if err != nil {
		return err
	}
	return b.save(fmt.Sprint(sum))
}
