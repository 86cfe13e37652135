// Sessionize cuts each user's clicks into visits. Its input has lines of "user,time", with times
// as in RFC 3339, in any order. A user's clicks need not fit in memory.
//
//	go run ./examples/sessionize -gap 30m clicks.txt
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/textio"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	gap := flag.Duration("gap", 30*time.Minute, "a longer pause starts a new visit")
	flag.Parse()
	if flag.NArg() != 1 {
		return errors.New("usage: sessionize [-gap DURATION] CLICKS")
	}
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	skipped := iskra.NewCounter(app, "lines that are not clicks")
	visits := visitsOf(parseClicks(textio.Read(app, flag.Arg(0)), skipped), *gap)
	for v, err := range iskra.SortByKey(visits).All(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("%s %s %v %d\n", v.Key, v.Value.start.Format(time.RFC3339), v.Value.length, v.Value.clicks)
	}
	if n := skipped.Value(); n > 0 {
		log.Printf("skipped %d lines that are not clicks", n)
	}
	return nil
}

type click = iskra.Pair[string, time.Time]

func parseClicks(lines iskra.RDD[string], skipped *iskra.Accumulator[int64]) iskra.RDD[click] {
	return iskra.Expand(lines, func(line string, emit func(click)) error {
		user, text, _ := strings.Cut(line, ",")
		if at, err := time.Parse(time.RFC3339, text); err != nil {
			skipped.Add(1)
		} else {
			emit(iskra.KV(user, at.UTC()))
		}
		return nil
	})
}

type visit struct {
	start  time.Time
	length time.Duration
	clicks int
}

func visitsOf(clicks iskra.RDD[click], gap time.Duration) iskra.RDD[iskra.Pair[string, visit]] {
	return iskra.MapGroups(clicks, time.Time.Compare, func(_ string, times iter.Seq[time.Time], emit func(visit)) error {
		var v visit
		for at := range times {
			if v.clicks > 0 && at.Sub(v.start)-v.length > gap {
				emit(v)
				v = visit{}
			}
			if v.clicks == 0 {
				v.start = at
			}
			v.length, v.clicks = at.Sub(v.start), v.clicks+1
		}
		emit(v)
		return nil
	})
}
