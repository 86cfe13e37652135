package jsonl

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/filetest"
	"github.com/iskra-go/iskra/internal/format"
)

func TestEverySplitSize(t *testing.T) {
	const text = "\ufeff{\"id\":1,\"Shadow\":5}\r\n\n  \n{\"id\":\"x\"}\n{\"id\":2}\r{\"id\":3}"
	path := filetest.File(t, text)
	for size := range int64(len(text)) {
		got := filetest.Sift(reader[base]{}, path, size)
		if fmt.Sprint(got.Records) != "[{1 5} {2 0} {3 0}]" || got.Err != nil || len(got.Bad) != 1 || got.Bad[0].Offset != int64(strings.Index(text, `{"id":"x"}`)) {
			t.Fatalf("in pieces of %d: %v", size, got)
		}
	}
}

func TestErrorsNameThePlaceTheCauseAndTheFix(t *testing.T) {
	failure := func(text string) error {
		return filetest.Each(reader[usual]{}, filetest.File(t, text), 0, nil, func(usual) bool { return true })
	}
	partitionBy := func(column string) *format.Options {
		return format.WriteOptions([]format.WriteOption{format.PartitionBy.Write([]string{column})})
	}
	for want, err := range map[string]error{
		`input: line 2 (offset 3): bad record "{\"é\":x}": column 6: invalid character 'x'`: failure("{}\n{\"é\":x}\n"),

		"field Next.id: json: cannot unmarshal string": failure(`{"Next":{"id":"1"}}`),
		"field When: parsing time":                     failure(`{"When":"today"}`),
		"jq -c '.[]'":                                  failure(`[{"id":1},{"id":2}]`),
		"must be on one line":                          failure("{\n\"id\":1\n}"),
		"no comma may follow":                          failure("{},\n{}"),
		"not valid UTF-8":                              failure("{\"name\":\"caf\xe9\"}"),
		"no exported fields":                           errorOf(NewReader[*struct{ a int }](nil)),
		`no column "day"; it has id, Shadow`:           errorOf(NewWriter[base](partitionBy("day"))),
		"a directory's name cannot hold":               errorOf(NewWriter[usual](partitionBy("Tags"))),
		"a int has no columns":                         errorOf(NewWriter[int](partitionBy("day"))),
		"unsupported value: NaN":                       errorOf(filetest.Write(&writer[float64]{}, math.NaN())),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

type order struct {
	ID       int64  `json:"id"`
	Customer string `json:"customer"`
	Address  struct {
		City string `json:"city"`
		Zip  string `json:"zip"`
	} `json:"address"`
	Units  int       `json:"units"`
	Price  float64   `json:"price"`
	Placed time.Time `json:"placed"`
	Paid   bool      `json:"paid"`
	Tags   []string  `json:"tags,omitempty"`
}

func ordersFile(t testing.TB, n int) (path string, orders []order) {
	r := rand.New(rand.NewPCG(1, 2))
	for range n {
		o := order{
			ID: r.Int64N(1e9), Customer: "customer-" + strconv.Itoa(r.IntN(1e5)), Units: 1 + r.IntN(200), Price: float64(r.IntN(1e5)) / 100,
			Placed: time.Unix(17e8+r.Int64N(1e8), 0).UTC(), Paid: r.IntN(4) > 0, Tags: [][]string{nil, {"gift"}, {"fragile", "<express>"}}[r.IntN(3)],
		}
		o.Address.City, o.Address.Zip = []string{"Lund", "San Francisco", "Zürich", "Nairobi"}[r.IntN(4)], strconv.Itoa(r.IntN(1e5))
		orders = append(orders, o)
	}
	text, err := filetest.Write(&writer[order]{}, orders...)
	if err != nil {
		t.Fatal(err)
	}
	return filetest.File(t, text), orders
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	path, want := ordersFile(t, 3000)
	if got := filetest.Sift(reader[order]{}, path, 100_000); !reflect.DeepEqual(got.Records, want) {
		t.Errorf("got %.300v", got)
	}
}

func TestPlainRecordsCostNoAllocation(t *testing.T) {
	p := newParser[order]()
	const line = `{"customer":"c","id":1,"other":[{"a":1}],"address":{"CITY":"Lund"},"price":1.5,"placed":"2026-03-04T05:06:07Z"}`
	if n := testing.AllocsPerRun(10, func() { _ = p.parse(line) }); n != 0 || p.record.Address.City != "Lund" {
		t.Errorf("%v allocations for %v", n, p.record)
	}
}

func readWithEncodingJSON(path string, yield func(order) bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 64<<10), format.MaxRecord)
	for o := new(order); lines.Scan(); *o = (order{}) {
		if err := json.Unmarshal(lines.Bytes(), o); err != nil {
			return err
		}
		yield(*o)
	}
	return lines.Err()
}

func BenchmarkRead(b *testing.B) {
	const n = 50_000
	path, _ := ordersFile(b, n)
	var units int
	yield := func(o order) bool {
		units += o.Units
		return true
	}
	run := func(name string, read func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/record")
		})
	}
	run("iskra", func() error { return filetest.Each(reader[order]{}, path, 0, nil, yield) })
	run("encoding-json", func() error { return readWithEncodingJSON(path, yield) })
}
