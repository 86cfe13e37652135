package iskra_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"strconv"
	"strings"

	"github.com/iskra-go/iskra"
)

func Example() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	shortest := 2
	lines := iskra.Parallelize(app, []string{"to be or not to be", "that is a question to ask"}, 2)
	words := iskra.FlatMap(lines, strings.Fields).Filter(func(w string) bool { return len(w) >= shortest })
	ones := iskra.MapToPair(words, func(w string) (string, int) { return w, 1 })
	counts := iskra.ReduceByKey(ones, func(a, b int) int { return a + b })

	fmt.Println(counts.Top(ctx, 2, func(a, b iskra.Pair[string, int]) int { return a.Value - b.Value }))
	// Output: [{to 3} {be 2}] <nil>
}

func ExampleJoin() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	names := iskra.Parallelize(app, []iskra.Pair[int, string]{{Key: 1, Value: "tea"}, {Key: 2, Value: "jam"}}, 0)
	sales := iskra.Parallelize(app, []iskra.Pair[int, int]{{Key: 2, Value: 30}, {Key: 1, Value: 5}, {Key: 9, Value: 1}}, 0)
	for sale, err := range iskra.SortByKey(iskra.Join(names, sales)).All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sale.Value.Left, sale.Value.Right)
	}
	// Output:
	// tea 5
	// jam 30
}

func ExampleMapGroups() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	// The widest gap between a key's values, which arrive sorted and need not fit in memory.
	squares := iskra.MapToPair(iskra.Range(app, 0, 10, 0), func(i int) (int, int) { return i % 2, i * i })
	gaps := iskra.MapGroups(squares, cmp.Compare, func(_ int, values iter.Seq[int], emit func(int)) error {
		last, widest := 0, 0
		for v := range values {
			last, widest = v, max(widest, v-last)
		}
		emit(widest)
		return nil
	})
	fmt.Println(iskra.CollectMap(ctx, gaps))
	// Output: map[0:28 1:32] <nil>
}

func ExampleNewBroadcast() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	names := iskra.NewBroadcast(app, map[int]string{1: "one", 2: "two"})
	unknown := iskra.NewCounter(app, "unknown numbers")
	named := iskra.Expand(iskra.Range(app, 0, 4, 0), func(i int, emit func(string)) error {
		if name, ok := names.Value()[i]; ok {
			emit(name)
		} else {
			unknown.Add(1)
		}
		return nil
	})
	fmt.Println(named.Collect(ctx))
	fmt.Println(unknown.Value())
	// Output:
	// [one two] <nil>
	// 2
}

func ExampleTaskError() {
	ctx := context.Background()
	app, err := iskra.Start(ctx, iskra.WithConf("log.level", "error"))
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()

	_, err = iskra.TryMap(iskra.Parallelize(app, []string{"1", "two"}, 2), strconv.Atoi).Count(ctx)
	if failed, ok := errors.AsType[*iskra.TaskError](err); ok {
		fmt.Println(failed.Partition, failed.Attempts, failed.Err)
	}
	fmt.Println(errors.Is(err, strconv.ErrSyntax))
	// Output:
	// 1 4 strconv.Atoi: parsing "two": invalid syntax
	// true
}
