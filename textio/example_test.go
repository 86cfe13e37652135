package textio_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/textio"
)

func Example() {
	ctx := context.Background()
	app, err := iskra.Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer app.Close()
	dir, err := os.MkdirTemp("", "logs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	lines := iskra.Parallelize(app, []string{"INFO started", "ERROR disk full", "INFO stopped"}, 2)
	if err := textio.Write(ctx, lines, filepath.Join(dir, "monday"), fileio.Compression("gzip")); err != nil {
		log.Fatal(err)
	}
	logs := textio.Read(app, filepath.Join(dir, "**", "*.gz"))
	fmt.Println(logs.Filter(func(line string) bool { return strings.HasPrefix(line, "ERROR") }).Collect(ctx))
	// Output: [ERROR disk full] <nil>
}
