package jsonio_test

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/csvio"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/jsonio"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	os.Exit(m.Run())
}

// written lists each part file below dir as its directory, extension and text.
func written(t *testing.T, dir string) (parts []string) {
	for name, text := range filetest.Tree(t, dir) {
		if name != "_SUCCESS" {
			parts = append(parts, path.Dir(name)+" "+path.Ext(name)+" "+text)
		}
	}
	slices.Sort(parts)
	return parts
}

func TestOnExecutors(t *testing.T) {
	app, ctx := iskratest.Start(t), t.Context()
	visits := []Visit{{"/a?b=<c>&d", 200, []string{"x\ny"}}, {"/", 404, nil}}

	t.Run("round trip", func(t *testing.T) {
		for _, opt := range []fileio.WriteOption{fileio.Overwrite(), fileio.Compression("zstd"), fileio.PartitionBy("status", "page")} {
			dir := filepath.ToSlash(t.TempDir())
			if err := jsonio.Write(ctx, iskra.Parallelize(app, visits, 3), dir, opt); err != nil {
				t.Fatal(err)
			}
			iskratest.Equal(t, jsonio.Read[Visit](app, dir, fileio.SplitSize(9)), visits...)
		}
	})

	t.Run("partition columns are left out", func(t *testing.T) {
		structs, maps := filepath.ToSlash(t.TempDir()), filepath.ToSlash(t.TempDir())
		if err := jsonio.Write(ctx, iskra.Parallelize(app, visits, 1), structs, fileio.PartitionBy("status")); err != nil {
			t.Fatal(err)
		}
		if err := jsonio.Write(ctx, jsonio.Read[map[string]any](app, structs), maps, fileio.PartitionBy("status")); err != nil {
			t.Fatal(err)
		}
		want := []string{`status=200 .jsonl {"page":"/a?b=<c>&d","tags":["x\ny"]}` + "\n", `status=404 .jsonl {"page":"/"}` + "\n"}
		if !slices.Equal(written(t, structs), want) || !slices.Equal(written(t, maps), want) {
			t.Errorf("wrote %q and %q", written(t, structs), written(t, maps))
		}
	})

	t.Run("mistakes", func(t *testing.T) {
		_, err := jsonio.Read[Visit](app, "testdata/visits.jsonl").Count(ctx)
		filetest.WantError(t, err, "jsonio_test.go:", "visits.jsonl: line 2", "field status", "unknown", "OnBadRecord")
		filetest.WantError(t, jsonio.Read[Visit](app, "testdata", csvio.NoHeader()).Err(), "csvio.NoHeader does not apply")
	})
}
