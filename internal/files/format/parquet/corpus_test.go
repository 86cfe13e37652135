package parquet

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/iskra-go/iskra/internal/testing/filetest"
)

type answer struct {
	Columns    [][2]string
	Count      int
	Rows       [][]any
	Aggregates map[string]map[string]any
}

// same compares a value with the recorded form of it.
func same(got, want any) bool {
	switch got := got.(type) {
	case nil, bool:
		return got == want
	case string: // a directory's number is a string
		return want != nil && got == fmt.Sprint(want)
	case []byte:
		return hex.EncodeToString(got) == want
	case time.Time:
		return same(got.UnixMicro(), want)
	case float32:
		return same(float64(got), want)
	case float64:
		n, ok := want.(json.Number)
		return ok && got == Must(n.Float64())
	case []any:
		items, ok := want.([]any)
		return ok && slices.EqualFunc(got, items, same)
	case map[string]any, map[any]any:
		entries, ok := want.([]any)
		if fields, isStruct := want.(map[string]any); isStruct {
			for name, value := range fields {
				entries = append(entries, []any{name, value})
			}
			ok = true
		}
		m := reflect.ValueOf(got)
		for key, value := range m.Seq2() {
			ok = ok && slices.ContainsFunc(entries, func(e any) bool { return same([]any{key.Interface(), value.Interface()}, e) })
		}
		return ok && m.Len() == len(entries)
	}
	return json.Number(fmt.Sprint(got)) == want
}

func TestPublicFilesGiveTheirRecordedAnswers(t *testing.T) {
	answers := Must(filepath.Glob(Data(t, "parquet/*.expected.json")))
	if len(answers) == 0 {
		t.Fatal("no answers")
	}
	for _, path := range answers {
		want, path := Answer[answer](t, path), strings.TrimSuffix(path, ".expected.json")
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, size := range []int64{0, 100} {
				rows := mustRead[map[string]any](t, path, size)
				if Must(os.Stat(path)).IsDir() {
					slices.SortFunc(rows, func(a, b map[string]any) int { return cmp.Compare(a["id"].(int64), b["id"].(int64)) })
				}
				want.check(t, rows)
			}
		})
	}
}

func (a answer) check(t *testing.T, rows []map[string]any) {
	if len(rows) != a.Count || len(rows[0]) != len(a.Columns) || len(a.Rows)+len(a.Aggregates) == 0 {
		t.Fatalf("%d rows, want %d of %d columns", len(rows), a.Count, len(a.Columns))
	}
	for i, row := range a.Rows {
		for j, want := range row {
			if got := rows[i][a.Columns[j][0]]; !same(got, want) {
				t.Fatalf("row %d, column %s: got %#v, want %v", i, a.Columns[j][0], got, want)
			}
		}
	}
	for column, figures := range a.Aggregates {
		got := aggregate(rows, column)
		for name, want := range figures {
			if name == "sum" && math.Abs(got[name].(float64)/Must(want.(json.Number).Float64())-1) < 1e-9 {
				continue
			}
			if !same(got[name], want) {
				t.Errorf("%s of %s: got %v, want %v", name, column, got[name], want)
			}
		}
	}
}

func aggregate(rows []map[string]any, column string) map[string]any {
	var numbers []float64
	var texts []string
	var nonNull, trues int
	var sum float64
	for _, row := range rows {
		switch v := row[column].(type) {
		case nil:
			continue
		case bool:
			if v {
				trues++
			}
		case string:
			texts = append(texts, v)
		case time.Time:
			numbers = append(numbers, float64(v.UnixMicro()))
			sum += float64(v.UnixMicro())
		default:
			numbers = append(numbers, reflect.ValueOf(v).Convert(reflect.TypeFor[float64]()).Float())
			sum += numbers[len(numbers)-1]
		}
		nonNull++
	}
	figures := map[string]any{"non_null": nonNull, "true": trues, "sum": sum}
	if numbers != nil {
		figures["min"], figures["max"] = slices.Min(numbers), slices.Max(numbers)
	}
	if texts != nil {
		slices.Sort(texts)
		texts = slices.Compact(texts)
		figures["min"], figures["max"], figures["distinct"] = texts[0], texts[len(texts)-1], len(texts)
	}
	return figures
}

func TestPublicFilesIntoStructs(t *testing.T) {
	type impala struct {
		ID     int
		Arrays [][]*int32       `parquet:"int_array_Array"`
		Map    map[string]*int8 `parquet:"int_map"`
		Nested *struct {
			C *struct{ D [][]*struct{ F string } }
		} `parquet:"nested_struct"`
	}
	got := Must(json.Marshal(mustRead[impala](t, Data(t, "parquet/nullable.impala.parquet"), 0)[0]))
	if want := `{"ID":1,"Arrays":[[1,2],[3,4]],"Map":{"k1":1,"k2":100},"Nested":{"C":{"D":[[{"F":"aaa"},{"F":"bbb"}],[{"F":"c"}]]}}}`; string(got) != want {
		t.Errorf("got %s\nwant %s", got, want)
	}

	type sale struct {
		Cents  *int64 `parquet:"amount,decimal(2:9)"`
		Amount *float64
		Year   *int
		Label  string
	}
	sales := mustRead[sale](t, Data(t, "parquet/hive-partitioned"), 0)
	for _, want := range []sale{{new(int64(-175)), new(-1.75), new(2024), "k=v"}, {nil, nil, new(2023), ""}, {new(int64(600)), new(6.0), nil, "plain"}} {
		if !slices.ContainsFunc(sales, func(s sale) bool { return reflect.DeepEqual(s, want) }) {
			t.Errorf("%s is missing", Must(json.Marshal(want)))
		}
	}
}
