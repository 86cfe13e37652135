package json

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iskra-go/iskra/internal/testing/filetest"
)

var pathPart = regexp.MustCompile("`[^`]*`|[^.]+")

// lookUp follows a path in which a dot enters an object, and backticks quote a key.
func lookUp(v any, path string) any {
	for _, key := range pathPart.FindAllString(path, -1) {
		v = v.(map[string]any)[strings.Trim(key, "`")]
	}
	return v
}

func TestPublicFiles(t *testing.T) {
	type answer struct {
		Count   int
		Fields  []string `json:"top_level_fields"`
		Sums    map[string]float64
		Bytes   map[string]int            `json:"utf8_bytes"`
		CountBy map[string]map[string]int `json:"count_by"`
		Rows    []map[string]any
	}
	answers := filetest.Must(filepath.Glob(filetest.Data(t, "jsonl/*.expected.json")))
	if len(answers) == 0 {
		t.Fatal("found no files")
	}
	for _, answerPath := range answers {
		t.Run(filepath.Base(answerPath), func(t *testing.T) {
			want := filetest.Answer[answer](t, answerPath)
			got := filetest.ReadAll(newReader[map[string]any](), strings.TrimSuffix(answerPath, ".expected.json"), int64(7*want.Count))
			if len(got.Records) != want.Count || got.Bad != nil || got.Err != nil {
				t.Fatalf("%d records, %v, %v", len(got.Records), got.Bad, got.Err)
			}
			fields := map[string]any{}
			for i, r := range got.Records {
				maps.Copy(fields, r)
				for path := range want.Sums {
					want.Sums[path] -= lookUp(r, path).(float64)
				}
				for path := range want.Bytes {
					want.Bytes[path] -= len(lookUp(r, path).(string))
				}
				for path, counts := range want.CountBy {
					counts[lookUp(r, path).(string)]--
				}
				for _, field := range want.Fields {
					if want.Rows != nil && fmt.Sprint(r[field]) != fmt.Sprint(want.Rows[i][field]) {
						t.Errorf("record %d is %v, want %v", i, r, want.Rows[i])
					}
				}
			}
			if !slices.Equal(slices.Sorted(maps.Keys(fields)), want.Fields) {
				t.Errorf("fields %v, want %v", slices.Sorted(maps.Keys(fields)), want.Fields)
			}
			checkAllUsed(t, want.Sums)
			checkAllUsed(t, want.Bytes)
			for _, counts := range want.CountBy {
				checkAllUsed(t, counts)
			}
		})
	}
}

func checkAllUsed[N int | float64](t *testing.T, remainders map[string]N) {
	for name, left := range remainders {
		if math.Abs(float64(left)) > 1e-6 {
			t.Errorf("%s is short by %v", name, left)
		}
	}
}

func TestDirectoriesAreColumns(t *testing.T) {
	type row struct {
		Name string `json:"name"`
		Year *int   `json:"year"`
		Zone string `json:"zone"`
	}
	dir := filetest.Put(t, filepath.ToSlash(t.TempDir()), map[string]string{
		"zone=a/year=2026/x":                       `{"name":"ann","year":1}`,
		"zone=a/year=__HIVE_DEFAULT_PARTITION__/x": `{"name":"bo","zone":"own"}`,
		"wrong/year=x/x":                           `{}`,
	})
	if got := filetest.ReadAll(newReader[*row](), dir+"/zone=a", 0); !reflect.DeepEqual(got.Records, []*row{{"ann", new(2026), "a"}, {"bo", nil, "own"}}) {
		t.Errorf("as structs: %v", got)
	}
	got := filetest.Must(json.Marshal(filetest.ReadAll(newReader[any](), dir+"/zone=a", 0).Records))
	if string(got) != `[{"name":"ann","year":"2026"},{"name":"bo","year":null,"zone":"own"}]` {
		t.Errorf("as any: %s", got)
	}
	filetest.WantError(t, filetest.ReadAll(newReader[row](), dir+"/wrong", 0).Err, "year=x", "not a number")
}
