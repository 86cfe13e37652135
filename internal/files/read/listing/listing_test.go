package listing_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/files/read/listing"
	"github.com/iskra-go/iskra/internal/files/vfs"
	. "github.com/iskra-go/iskra/internal/testing/filetest"
	_ "github.com/iskra-go/iskra/s3"
)

func tree(t *testing.T, dir, names string) string {
	files := map[string]string{}
	for name := range strings.SplitSeq(names, "|") {
		files[name] = "x"
	}
	return Put(t, dir, files)
}

func list(t *testing.T, dir, pattern string) (string, error) {
	files, err := listing.List(t.Context(), Must(listing.Resolve(dir+"/"+pattern)))
	var names []string
	for _, f := range files {
		name, _ := vfs.Rel(dir, f.Path)
		names = append(names, name)
	}
	return strings.Join(names, "|"), err
}

func TestPatterns(t *testing.T)     { testPatterns(t, t.TempDir()) }
func TestPatternsOnS3(t *testing.T) { testPatterns(t, S3Dir(t)) }

func testPatterns(t *testing.T, dir string) {
	tree(t, dir, "a.txt|b.log|_meta|.dot|d/1.txt|d/e/2.txt|d/e/f/3.log|d/_tmp/4.txt|d/.git/5.txt|d/_k=v/6.txt|d-2/7.txt|"+
		"odd/log1|odd/log[1]|odd/only[1]|odd/{x,y}|odd/[|odd/08:15 + 5%20é?#&.txt|dir[x]/8.txt|done/_SUCCESS|unfinished/_tmp/9")
	for pattern, want := range map[string]string{
		"a.txt":             "a.txt",
		"d":                 "d/1.txt|d/_k=v/6.txt|d/e/2.txt|d/e/f/3.log",
		"d/":                "d/1.txt|d/_k=v/6.txt|d/e/2.txt|d/e/f/3.log",
		"d/**":              "d/1.txt|d/_k=v/6.txt|d/e/2.txt|d/e/f/3.log",
		"d/**/*":            "d/1.txt|d/_k=v/6.txt|d/e/2.txt|d/e/f/3.log",
		"**/*.log":          "b.log|d/e/f/3.log",
		"**/e/**/?.txt":     "d/e/2.txt",
		"*.txt":             "a.txt",
		"?.{txt,log}":       "a.txt|b.log",
		"{d/e/f,d-{2,3}}":   "d-2/7.txt|d/e/f/3.log",
		"[!a].*":            "b.log",
		"_meta":             "_meta",
		"_m*":               "_meta",
		"odd/log*":          "odd/log1|odd/log[1]",
		"odd/log[1]":        "odd/log1",
		`odd/log\[1\]`:      "odd/log[1]",
		"odd/only[1]":       "odd/only[1]",
		"odd/{x,y}":         "odd/{x,y}",
		"odd/[":             "odd/[",
		"odd/*.txt":         "odd/08:15 + 5%20é?#&.txt",
		"dir[x]/*.txt":      "dir[x]/8.txt",
		"done":              "",
		"{a.txt,a.{t}*,a*}": "a.txt",
	} {
		if got, err := list(t, dir, pattern); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
	for _, pattern := range []string{"missing", "*.csv", "a.txt/x", "d/*/*/*/*", "unfinished", "a", "*meta"} {
		got, err := list(t, dir, pattern)
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: got %q, %v; want an error that names it", pattern, got, err)
		}
	}
}

func TestWorkingDirectoryIsNotAPattern(t *testing.T) {
	dir := tree(t, t.TempDir(), "w[1]{a,b}/in|w1a/in")
	t.Chdir(filepath.Join(dir, "w[1]{a,b}"))
	files := Must(listing.List(t.Context(), Must(listing.Resolve("i*"))))
	if want := filepath.Join(dir, "w[1]{a,b}", "in"); len(files) != 1 || files[0].Path != want {
		t.Errorf("got %v, want %s", files, want)
	}
}

func TestLinks(t *testing.T) {
	dir := tree(t, t.TempDir(), "real/a|in/b")
	if err := os.Symlink("../real", filepath.Join(dir, "in/link")); err != nil {
		t.Skip(err)
	}
	if got, err := list(t, dir, "in"); got != "in/b|in/link/a" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := os.Symlink("../in", filepath.Join(dir, "real/back")); err != nil {
		t.Fatal(err)
	}
	for _, pattern := range []string{"in", "in/**/a"} {
		_, err := list(t, dir, pattern)
		WantError(t, err, "link", "directory that contains it")
	}
}

func TestBracesAreBounded(t *testing.T) {
	_, err := list(t, t.TempDir(), strings.Repeat("{a,b}", 40))
	WantError(t, err, "more than 10000")
}

func TestColumns(t *testing.T) {
	dir := tree(t, t.TempDir(), "x=0/table/year=2024/label=a%2Fb+c%/n=__HIVE_DEFAULT_PARTITION__/f=g.csv")
	year, label := listing.Column{Name: "year", Value: "2024"}, listing.Column{Name: "label", Value: "a/b+c%"}
	null, outer := listing.Column{Name: "n", Null: true}, listing.Column{Name: "year", Value: "2024", Outer: true}
	for pattern, want := range map[string][]listing.Column{
		"x=0/table":           {year, label, null},
		"x=0/table/year=*":    {year, label, null},
		"x=0/table/year=2024": {outer, label, null},
	} {
		if got := Must(listing.List(t.Context(), filepath.Join(dir, pattern)))[0].Columns; !slices.Equal(got, want) {
			t.Errorf("%s: got %+v, want %+v", pattern, got, want)
		}
	}
}
