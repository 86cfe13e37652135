// Etl joins web logs with a table of users, and writes Parquet partitioned by day.
//
//	ISKRA_MASTER='local-cluster[2,1,512]' go run ./examples/etl \
//		-logs 's3://bucket/logs/**/*.gz' -users s3://bucket/users.csv -out s3://bucket/visits
//
// The logs are in the Common Log Format, compressed or not:
//
//	192.0.2.7 - ada [31/Jan/2026:23:59:01 +0100] "GET /cart HTTP/1.1" 200 5120
//
// The table has the columns login, country and plan. Each path may be local or on S3.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/parquetio"
	_ "github.com/iskra-go/iskra/s3"
	"github.com/iskra-go/iskra/textio"
)

// User is a row of the CSV file.
type User struct {
	Login, Country, Plan string
}

// Visit is a row of the output. Country and Plan are null for a visitor who is not in the table.
type Visit struct {
	Day     time.Time `parquet:"day,date"`
	At      time.Time `parquet:"at"`
	Login   string    `parquet:"login"`
	Path    string    `parquet:"path"`
	Status  int32     `parquet:"status"`
	Country string    `parquet:"country,optional"`
	Plan    string    `parquet:"plan,optional"`
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	logs := flag.String("logs", "", "file, directory or glob of logs")
	users := flag.String("users", "", "CSV file of users")
	out := flag.String("out", "", "directory to write")
	replace := flag.Bool("overwrite", false, "replace what the directory holds")
	flag.Parse()
	if *logs == "" || *users == "" || *out == "" {
		return errors.New("usage: etl -logs PATH -users PATH -out DIRECTORY [-overwrite]")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	app, err := iskra.Start(ctx)
	if err != nil {
		return err
	}
	defer app.Close()

	var opts []fileio.WriteOption
	if *replace {
		opts = append(opts, fileio.Overwrite())
	}
	written, skipped, err := etl(ctx, app, *logs, *users, *out, opts...)
	if err == nil {
		fmt.Printf("wrote %d visits to %s and skipped %d malformed lines\n", written, *out, skipped)
	}
	return err
}

func etl(ctx context.Context, app *iskra.App, logs, users, out string, opts ...fileio.WriteOption) (written, skipped int64, err error) {
	good, malformed := iskra.NewCounter(app, "visits"), iskra.NewCounter(app, "malformed lines")
	visits := iskra.Expand(textio.Read(app, logs), func(line string, emit func(iskra.Pair[string, Visit])) error {
		if v, ok := parse(line); ok {
			emit(iskra.KV(v.Login, v))
		} else {
			malformed.Add(1)
		}
		return nil
	})
	byLogin := iskra.KeyBy(csvio.Read[User](app, users), func(u User) string { return u.Login })

	rows := iskra.Map(iskra.LeftJoin(visits, byLogin), func(j iskra.Joined[string, Visit, iskra.Optional[User]]) Visit {
		good.Add(1)
		v, user := j.Value.Left, j.Value.Right.Value
		v.Country, v.Plan = user.Country, user.Plan
		return v
	})
	err = parquetio.Write(ctx, rows, out, append(opts, fileio.PartitionBy("day"))...)
	return good.Value(), malformed.Value(), err
}

func parse(line string) (v Visit, ok bool) {
	f := strings.Fields(line)
	if len(f) < 10 {
		return v, false
	}
	at, timeErr := time.Parse("[02/Jan/2006:15:04:05 -0700]", f[3]+" "+f[4])
	status, statusErr := strconv.ParseInt(f[8], 10, 32)
	at = at.UTC()
	v = Visit{Day: at.Truncate(24 * time.Hour), At: at, Login: f[2], Path: f[6], Status: int32(status)}
	// Parquet's strings are UTF-8, and a client can send any bytes.
	return v, timeErr == nil && statusErr == nil && utf8.ValidString(line)
}
