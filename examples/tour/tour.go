// Tour runs a few jobs, each with something to find in the UI: a hot key, a slow function,
// a panic, and a job that goes on until it is cancelled there. Open the address that it prints.
//
//	go run ./examples/tour
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/iskra-go/iskra"
)

type visit struct {
	User   string
	Page   int
	Device [8]byte
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	n := flag.Int("visits", 2_000_000, "how many visits to make up")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	app, err := iskra.Start(ctx,
		iskra.WithMaster(cmp.Or(os.Getenv("ISKRA_MASTER"), "local-cluster[2,2,512]")),
		iskra.WithConf("ui.address", cmp.Or(os.Getenv("ISKRA_UI_ADDRESS"), ":4040")),
		iskra.WithConf("ui.profile", "true"),
		iskra.WithPool("reports", 3, 2), iskra.WithPool("exports", 1, 0))
	if err != nil {
		return err
	}
	defer app.Close()

	bots := iskra.NewCounter(app, "visits by bots")
	visits := iskra.Map(iskra.Range(app, 0, *n, 24), makeVisit).
		Filter(func(v visit) bool {
			if v.Device[0] == 0 {
				bots.Add(1)
			}
			return v.Device[0] != 0
		}).Named("visits").Cache()

	job := func(pool, label string) context.Context { return iskra.Describe(iskra.InPool(ctx, pool), label) }
	report(byCountry(app, visits).Count(job("reports", "Visits by country")))
	report(popularPages(visits).Count(job("reports", "Popular pages")))
	report(iskra.Map(visits, accountNumber).Count(job("reports", "Account numbers")))
	report(export(visits).Count(job("exports", "Export to the warehouse")))
	fmt.Println("The UI stays up until Ctrl-C.")
	<-ctx.Done()
	return nil
}

func report(n int64, err error) {
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n") // the UI has the stack
		fmt.Println("failed:", first)
		return
	}
	fmt.Println(n, "records")
}

// makeVisit gives six visits in ten to those who have not signed in.
func makeVisit(i int) visit {
	v := visit{User: "guest", Page: i % 997, Device: fingerprint(i)}
	if i%10 >= 6 {
		v.User = fmt.Sprint("user-", i%50_000)
	}
	return v
}

// fingerprint is slower than it need be.
func fingerprint(i int) [8]byte {
	sum := sha256.Sum256(fmt.Append(nil, i))
	for range 12 {
		sum = sha256.Sum256(sum[:])
	}
	return [8]byte(sum[:])
}

func byCountry(app *iskra.App, visits iskra.RDD[visit]) iskra.RDD[iskra.Pair[int, int]] {
	homes := iskra.MapToPair(iskra.Range(app, 0, 50_000, 4), func(i int) (string, int) { return fmt.Sprint("user-", i), i % 40 })
	byUser := iskra.KeyBy(visits, func(v visit) string { return v.User })
	joined := iskra.LeftJoin(byUser, homes, iskra.Partitions(24))
	// An accumulator counts by partition, which keeps iskra from dividing the guests' one by itself.
	homeless := iskra.NewCounter(app, "visits from no known country")
	ones := iskra.MapToPair(joined, func(j iskra.Joined[string, visit, iskra.Optional[int]]) (int, int) {
		if !j.Value.Right.Valid {
			homeless.Add(1)
		}
		return j.Value.Right.Value, 1
	})
	return iskra.ReduceByKey(ones, add, iskra.Partitions(4))
}

func popularPages(visits iskra.RDD[visit]) iskra.RDD[iskra.Pair[int, int]] {
	return iskra.ReduceByKey(iskra.MapToPair(visits, func(v visit) (int, int) { return v.Page, 1 }), add)
}

func add(a, b int) int { return a + b }

// accountNumber forgets about guests.
func accountNumber(v visit) string { return strings.Split(v.User, "-")[1] }

// export stands in for writing to a slow database.
func export(visits iskra.RDD[visit]) iskra.RDD[int] {
	return iskra.MapPartitions(visits, func(t *iskra.Task, _ iter.Seq[visit], _ func(int) bool) error {
		t.Logger().Info("exporting", "table", "visits")
		fmt.Println("connected for partition", t.Partition())
		select {
		case <-time.After(time.Duration(1+t.Partition()*t.Partition()) * time.Second):
			return nil
		case <-t.Context().Done():
			return t.Context().Err()
		}
	})
}
