package textio_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/fileio"
	"github.com/iskra-go/iskra/internal/encoding/record"
	"github.com/iskra-go/iskra/internal/files/format"
	textformat "github.com/iskra-go/iskra/internal/files/format/text"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	"github.com/iskra-go/iskra/iskratest"
	"github.com/iskra-go/iskra/textio"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	os.Exit(m.Run())
}

const local = "local[2]"

func onBoth(t *testing.T, test func(*testing.T, *iskra.App)) {
	for _, master := range []string{local, "local-cluster[2,1,512]"} {
		t.Run(master, func(t *testing.T) { test(t, iskratest.Start(t, iskra.WithMaster(master))) })
	}
}

func digest(lines []string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n")+"\n")))
}

func TestWordCountsEqualSparks(t *testing.T) {
	type answer struct {
		Lines, Words  int
		DistinctWords int    `json:"distinct_words"`
		Digest        string `json:"lines_sha256"`
		Top20         [][]any
	}
	paths := slices.DeleteFunc(Must(filepath.Glob(Data(t, "text/*.txt*"))), func(p string) bool { return strings.HasSuffix(p, ".json") })
	if len(paths) == 0 {
		t.Fatal("no texts")
	}
	onBoth(t, func(t *testing.T, app *iskra.App) {
		for _, path := range paths {
			stem, packed, _ := strings.Cut(path, ".txt")
			want := Answer[answer](t, stem+".txt.expected.json")
			sizes := []int64{0, 1009, 4096, 30_011, 65_536, 1 << 40}
			if packed != "" {
				sizes = sizes[1:2]
			}
			for _, size := range sizes {
				var opts []fileio.ReadOption
				if size > 0 {
					opts = append(opts, fileio.SplitSize(size))
				}
				lines := textio.Read(app, path, opts...)
				ones := iskra.MapToPair(iskra.FlatMap(lines, strings.Fields), func(w string) (string, int) { return w, 1 })
				counts := Must(iskra.ReduceByKey(ones, func(a, b int) int { return a + b }, iskra.Partitions(2)).Collect(t.Context()))
				slices.SortFunc(counts, func(a, b iskra.Pair[string, int]) int {
					return cmp.Or(b.Value-a.Value, strings.Compare(a.Key, b.Key))
				})
				all := Must(lines.Collect(t.Context()))
				got := answer{Lines: len(all), DistinctWords: len(counts), Digest: digest(all)}
				for i, c := range counts {
					got.Words += c.Value
					if i < 20 {
						got.Top20 = append(got.Top20, []any{c.Key, c.Value})
					}
				}
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%s at split size %d:\n got %v\nwant %v", filepath.Base(path), size, got, want)
				}
			}
		}
	})
}

type report struct {
	Format, Path string
	Options      struct{ LineSep string }
	CopyAs       map[string]string `json:"copy_as"`
	Count        int
	Lines        []string
	Digest       string `json:"lines_sha256"`
}

func (r report) matches(lines []string) bool {
	if r.Digest != "" {
		return len(lines) == r.Count && digest(lines) == r.Digest
	}
	return slices.Equal(lines, r.Lines)
}

// Jobs run at a few split sizes, and the reader alone at all that splitSizes gives.
func TestReportedFaults(t *testing.T) {
	app := iskratest.Start(t)
	for _, answer := range Must(filepath.Glob(Data(t, "reports/*/expected.json"))) {
		want, dir := Answer[report](t, answer), filepath.Dir(answer)
		if want.Format != "text" {
			continue
		}
		t.Run(filepath.Base(dir), func(t *testing.T) {
			files := Tree(t, filepath.Join(dir, "input"))
			path := filepath.Join(dir, want.Path)
			if want.CopyAs != nil {
				if runtime.GOOS == "windows" {
					t.Skip("a name cannot have a colon")
				}
				for from, to := range want.CopyAs {
					files[to] = files[from]
					delete(files, from)
				}
				path = filepath.Join(Put(t, filepath.Join(t.TempDir(), "input"), files), "..", want.Path)
			}
			var opts []fileio.ReadOption
			if want.Options.LineSep != "" {
				opts = append(opts, textio.Delimiter(want.Options.LineSep))
			}
			text := slices.MaxFunc(slices.Collect(maps.Values(files)), func(a, b string) int { return len(a) - len(b) })
			for _, size := range []int{1, 2, 3, 7, 4096, 8192, 65536} {
				if len(text)/size < 100 {
					lines, err := textio.Read(app, path, append(opts, fileio.SplitSize(int64(size)))...).Collect(t.Context())
					if err != nil || !want.matches(lines) {
						t.Errorf("a job at split size %d: %d lines, %v", size, len(lines), err)
					}
				}
			}
			reader := Reader[string]{Reader: Must(textformat.Format{}.NewReader(record.TypeOf[string](), format.ReadOptions(opts)))}
			whole := Must(Read(Task(), reader, path, 1<<40))
			if !want.matches(whole) {
				t.Fatalf("unsplit: %d lines", len(whole))
			}
			for size := range splitSizes(text) {
				if lines, err := Read(Task(), reader, path, int64(size)); err != nil || !slices.Equal(lines, whole) {
					t.Fatalf("split size %d: %d lines, %v", size, len(lines), err)
				}
			}
		})
	}
}

// splitSizes gives every size for a small file. For a large one it gives those around the powers of
// two, where buffers end, and every nth if ISKRA_TEST_SPLITS is n. With 1 the test takes minutes.
func splitSizes(text string) iter.Seq[int] {
	stride, _ := strconv.Atoi(os.Getenv("ISKRA_TEST_SPLITS"))
	if len(text) < 1000 {
		stride = 1
	}
	return func(yield func(int) bool) {
		for size := 1; size <= len(text)+1; size++ {
			atEdge := size > 60 && slices.ContainsFunc([]int{size - 1, size, size + 1}, func(n int) bool { return n&(n-1) == 0 })
			if (atEdge || stride > 0 && (size-1)%stride == 0) && !yield(size) {
				return
			}
		}
	}
}

func TestWriteThenRead(t *testing.T) {
	want := []string{"", "short", strings.Repeat("long", 100_000)}
	for i := range 40_000 {
		want = append(want, fmt.Sprint("line ", i))
	}
	onBoth(t, func(t *testing.T, app *iskra.App) {
		t.Chdir(t.TempDir()) // the executors keep their own
		for compression, suffix := range map[string]string{"none": "", "gzip": ".gz", "zstd": ".zst"} {
			lines := iskra.Parallelize(app, want, 11).Union(iskra.Parallelize(app, []string{}, 1))
			if err := textio.Write(t.Context(), lines, compression, fileio.Compression(compression)); err != nil {
				t.Fatal(err)
			}
			names := slices.Sorted(maps.Keys(Tree(t, Must(filepath.Abs(compression)))))
			if len(names) != 13 || names[0] != "_SUCCESS" || names[12] != "part-00011"+suffix {
				t.Errorf("wrote %q", names)
			}
			if got, err := textio.Read(app, compression).Collect(t.Context()); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %d of %d lines came back, %v", compression, len(got), len(want), err)
			}
		}
	})
}

func TestEmptyInputAndOutput(t *testing.T) {
	app, out := iskratest.Start(t, iskra.WithMaster(local)), filepath.Join(t.TempDir(), "out")
	nothing := textio.Read(app, Put(t, t.TempDir(), map[string]string{"_SUCCESS": ""}))
	if err := textio.Write(t.Context(), nothing, out); err != nil {
		t.Fatal(err)
	}
	iskratest.Equal(t, textio.Read(app, out))
}

func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

func TestErrorsNameTheCall(t *testing.T) {
	dir := Put(t, t.TempDir(), map[string]string{"a": "a\n", "cut.gz": "\x1f\x8b\x08"})
	onBoth(t, func(t *testing.T, app *iskra.App) {
		count := func(r iskra.RDD[string]) error { _, err := r.Count(t.Context()); return err }
		WantError(t, count(textio.Read(app, dir+"/missing")), here(), "textio.Read", dir+"/missing", "check the path")
		WantError(t, count(textio.Read(app, dir+"/cut.gz")), here(), "textio.Read", "cut.gz", "truncated")
		WantError(t, textio.Read(app, dir, fileio.SplitSize(0)).Err(), here(), "textio.Read", "SplitSize")
		WantError(t, textio.Read(app, dir, textio.Delimiter("")).Err(), here(), "Delimiter")
		WantError(t, textio.Read(app, dir, nil).Err(), here(), "nil")
		WantError(t, textio.Read(app, "").Err(), here(), "empty")
		WantError(t, textio.Read(app, "s3://bucket/key").Err(), here(), `import _ "github.com/iskra-go/iskra/s3"`)
		WantError(t, textio.Read(nil, dir).Err(), here(), "App")
		c := make(chan int)
		WantError(t, textio.Read(app, dir, fileio.OnBadRecord(func(fileio.BadRecord) error { c <- 1; return nil })).Err(), here(), "textio.Read", "chan")

		a, out := textio.Read(app, dir+"/a"), filepath.Join(t.TempDir(), "out")
		WantError(t, textio.Write(t.Context(), iskra.Parallelize(app, []string{"x"}, 1), dir), here(), "textio.Write", "Overwrite")
		WantError(t, textio.Write(t.Context(), a, dir+"/a/below"), here(), "textio.Write", "not a directory")
		WantError(t, textio.Write(t.Context(), a, out, fileio.PartitionBy("day")), here(), "PartitionBy", "does not apply")
		WantError(t, textio.Write(t.Context(), a, out, fileio.Compression("snappy")), here(), "snappy", "gzip")
		WantError(t, textio.Write(t.Context(), iskra.RDD[string]{}, out), here(), "RDD")
		WantError(t, textio.Write(t.Context(), iskra.Map(a, func(string) string { panic("oops") }), out), "Map at "+here(), "oops")
		if left := Must(os.ReadDir(filepath.Dir(out))); len(left) > 0 {
			t.Errorf("failed writes left %v", left)
		}
	})
}
