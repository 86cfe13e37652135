package s3fs

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

// traffic is the listing requests of one call.
type traffic struct {
	prefixes []string // one for each request
	rounds   int      // of requests that had to wait for the answer to another
	overlap  int      // the most in one round
}

// watch runs f, and answers its listing requests only when it can do nothing more without them. It needs synctest.
func (s *fake) watch(f func()) (seen traffic) {
	var mu sync.Mutex
	var waiting []chan struct{}
	s.front = func(_ http.ResponseWriter, r call) bool {
		if r.op == "ListObjects" && r.query("max-keys") != "1" { // which is Stat
			answer := make(chan struct{})
			mu.Lock()
			seen.prefixes = append(seen.prefixes, r.query("prefix"))
			waiting = append(waiting, answer)
			mu.Unlock()
			<-answer
		}
		return false
	}
	go f()
	for {
		synctest.Wait()
		mu.Lock()
		round := waiting
		waiting = nil
		mu.Unlock()
		if len(round) == 0 {
			return seen
		}
		seen.rounds++
		seen.overlap = max(seen.overlap, len(round))
		for _, answer := range round {
			close(answer)
		}
	}
}

// table gives the keys of so many directories, each with so many files.
func table(dirs, files int, name func(i int) string) (keys []string) {
	for i := range dirs {
		for j := range files {
			keys = append(keys, fmt.Sprintf("t/%s/part-%d", name(i), j))
		}
	}
	return keys
}

func day(i int) string { return fmt.Sprintf("day=%d", i) }

// withKeys starts a server whose pages are a tenth of the real size.
func withKeys(t *testing.T, keys []string) (*fake, *FS) {
	s := newFake(t)
	for _, key := range keys {
		s.objects["b/"+key] = nil
	}
	f := s.connect(t)
	f.pageSize = 100
	return s, f
}

func wantKeys(t *testing.T, files []vfs.Info, want []string) {
	t.Helper()
	var got []string
	for _, f := range files {
		got = append(got, parse(f.Path).key)
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %d keys, want %d: %.20q", len(got), len(want), got[:min(len(got), 50)])
	}
}

func TestWalkListsPrefixesInParallel(t *testing.T) {
	nested := func(i int) string { return fmt.Sprintf("year=%d/day=%d", i/100, i%100) }
	for name, test := range map[string]struct {
		keys []string
		// requests and rounds are the most, and overlap the least. One listing takes a round for each 100 keys.
		requests, rounds, overlap int
	}{
		"a small directory":  {table(10, 10, day), 1, 1, 1},
		"files side by side": {table(1, 1000, day), 12, 12, 1},
		"one file in each":   {table(1000, 1, day), 10, 10, 1},
		"a few in each":      {table(500, 10, day), 101, 9, connections},
		"large directories":  {table(20, 250, day), 62, 5, 20},
		"two levels":         {table(500, 10, nested), 107, 7, connections},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, f := withKeys(t, test.keys)
				seen := s.watch(func() { wantKeys(t, Must(f.Walk(t.Context(), "s3://b/t", nil)), test.keys) })
				if len(seen.prefixes) > test.requests || seen.rounds > test.rounds || seen.overlap < test.overlap || seen.overlap > connections {
					t.Errorf("%d requests in %d rounds, up to %d at once", len(seen.prefixes), seen.rounds, seen.overlap)
				}
			})
		})
	}
}

func TestWalkFindsEachKeyOnce(t *testing.T) {
	parts := []string{"a", "a", "a", "b", "-", "é", "è", "/", "/"}
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			keys := table(1, 50, func(int) string { return "+" }) // a first page that calls for parallel listings
			for range 400 {
				key := "t/"
				for range 1 + r.IntN(7) {
					key += parts[r.IntN(len(parts))]
				}
				keys = append(keys, key)
			}
			s, f := withKeys(t, append(keys, "t", "t/", "t2/a"))
			f.pageSize = 12
			s.front = func(w http.ResponseWriter, r call) bool {
				return !utf8.ValidString(r.query("prefix")) && refuse(w, http.StatusBadRequest, "InvalidArgument")
			}
			slices.Sort(keys)
			keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return strings.HasSuffix(key, "/") })
			wantKeys(t, Must(f.Walk(t.Context(), "s3://b/t", nil)), keys)
		})
	}
}

func TestWalkFailsIfOnePrefixDoes(t *testing.T) {
	s, f := withKeys(t, table(5, 100, day))
	s.front = func(w http.ResponseWriter, r call) bool {
		return r.query("prefix") == "t/day=3/" && refuse(w, http.StatusForbidden, "AccessDenied")
	}
	_, err := f.Walk(t.Context(), "s3://b/t", nil)
	WantError(t, err, "s3://b/t", "AccessDenied")
}

// only is a selector that keeps one value of one column.
type only listing.Column

func (o only) TestsColumn(name string) bool         { return name == o.Name }
func (o only) SkipsDirectory(c listing.Column) bool { return c.Name == o.Name && c.Value != o.Value }

func TestSkippedDirectoriesAreNotListed(t *testing.T) {
	keys := table(300, 1, func(i int) string { return fmt.Sprintf("year=%d/day=%d", i/100, i%100) })
	for _, test := range []struct {
		pattern        string
		selector       only
		skipped, files int
		prefixes       string
	}{
		{"t", only{Name: "year", Value: "1"}, 2, 100, "t/ t/year=1/ t/year=1/ t/year=1/day=0/"},
		{"t", only{Name: "year", Value: "9"}, 3, 0, "t/"},
		{"t", only{Name: "day", Value: "7"}, 297, 3, "t/ t/year=0/ t/year=0/day=7/ t/year=1/ t/year=1/day=7/ t/year=2/ t/year=2/day=7/"},
		{"t/*/day=7/p*", only{Name: "year", Value: "1"}, 2, 1, "t/ t/year=1/day=7/"},
		{"t/year=2/**/p*", only{Name: "day", Value: "7"}, 99, 1, "t/year=2/ t/year=2/ t/year=2/day=7/ t/year=2/day=7/"},
		// A column of the files costs a look down one path, not a request for each directory.
		{"t/year=2", only{Name: "city"}, 0, 100, "t/year=2/ t/year=2/ t/year=2/day=0/"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, _ := withKeys(t, keys)
			seen := s.watch(func() {
				files, skipped, err := listing.Select(t.Context(), test.selector, "s3://b/"+test.pattern)
				if len(files) != test.files || skipped != test.skipped || err != nil {
					t.Errorf("%+v: %d files, %d skipped, %v", test, len(files), skipped, err)
				}
			})
			slices.Sort(seen.prefixes)
			if got := strings.Join(seen.prefixes, " "); got != test.prefixes {
				t.Errorf("%+v: listed %s", test, got)
			}
		})
	}
}

func TestSelectAtARootWithALeadingSlash(t *testing.T) {
	withKeys(t, []string{"/a", "k=1/b", "k=2/c"})
	files, skipped, err := listing.Select(t.Context(), only{Name: "k", Value: "1"}, "s3://b")
	if len(files) != 2 || skipped != 1 || err != nil {
		t.Errorf("%v, %d skipped, %v", files, skipped, err)
	}
}

func TestSelectSeesWhatListDoes(t *testing.T) {
	const job = "0123456789ab"
	for name, test := range map[string]struct{ want, others []string }{
		"a doubled slash":  {[]string{"t//k=1/a", "t/k=1//b"}, []string{"t//k=2/a", "t/k=2/a"}},
		"unlike levels":    {[]string{"t/a/x", "t/b/k=1/x", "t/x"}, []string{"t/b/k=2/x", "t/_tmp/k=1/x", "t/.x"}},
		"a commit begun":   {[]string{"t/k=1/old"}, []string{"t/_iskra1-adding-" + job, "t/k=1/part-0-" + job, "t/k=2/old"}},
		"a commit decided": {[]string{"t/k=1/part-0-" + job}, []string{"t/_iskra1-replacing-" + job, "t/k=1/old", "t/k=2/old"}},
		"an empty output":  {nil, []string{"t/_SUCCESS"}},
	} {
		t.Run(name, func(t *testing.T) {
			withKeys(t, slices.Concat(test.want, test.others))
			files, _, err := listing.Select(t.Context(), only{Name: "k", Value: "1"}, "s3://b/t")
			if err != nil {
				t.Fatal(err)
			}
			var infos []vfs.Info
			for _, f := range files {
				infos = append(infos, f.Info)
			}
			wantKeys(t, infos, test.want)
		})
	}
}

func TestS3ListsPartsOfNamesInParallel(t *testing.T) {
	dir, files := S3Dir(t), map[string]string{"t/_SUCCESS": "", "t/day=1.txt": "x", "t/day=1-é +/a/b": "x"}
	for _, key := range table(40, 6, day) {
		files[key] = "x"
	}
	Put(t, dir, files)
	l := patient
	l.pageSize = 30
	var want []string
	for name := range files {
		want = append(want, parse(dir).prefix()+name)
	}
	wantKeys(t, Must(Must(load(l)).Walk(t.Context(), dir, nil)), want)
}
