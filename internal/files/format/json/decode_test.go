package json

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/iskra-go/iskra/internal/encoding/record"
)

type (
	label string
	base  struct {
		ID     int64 `json:"id"`
		Shadow int
	}
	// usual has only what the nodes decode by themselves.
	usual struct {
		base
		Shadow  string
		Name    label   `json:"name,omitempty"`
		NAME    int8    `json:"NAME"`
		Size    uint64  `json:"size"`
		Ratio   float32 `json:"ratio"`
		Score   *float64
		OK      bool
		When    time.Time
		Tags    []string
		Grid    [][]int
		Next    *usual
		Labels  map[string]string
		Counts  map[label]*base
		Any     any
		Skipped int `json:"-"`
	}
	Extra  struct{ E int }
	quoted struct {
		N int `json:"n,string"`
	}
	unusual struct {
		Raw     json.RawMessage
		Number  json.Number
		Bytes   []byte
		Pair    [2]int
		ByID    map[int]string
		Addr    *netip.Addr
		Quoted  quoted
		Pointer struct{ *Extra }
		Straße  int
		Empty   []struct{}
	}
)

// plainLines are all valid, and none needs encoding/json.
var plainLines = []string{
	`{"id":-9223372036854775808,"Shadow":"s","name":"a\n\u00e9\ud83d\ude00\ud83d\/","NAME":-128,"size":18446744073709551615,"ratio":0.1,"Score":-1.5e-3}`,
	` { "ok" : true , "WHEN" : "2026-03-04T05:06:07.5Z" , "tags" : [ "a" , null ] , "Grid" : [[], null, [-0]] , "Skipped" : 1 } `,
	`{"When":"2026-03-04T05:06:07+01:00","Next":{"Next":{"id":1},"Next":{"OK":false}},"Next":{"Score":1,"Score":null}}`,
	`{"Labels":{"a":"b","c":null},"Labels":{"d":""},"Counts":{"x":{"id":1},"x":{"Shadow":2},"y":null},"Any":{"a":[1,"b",true,null,{}]}}`,
	`{"unknown":{"a":[1.5E+2,"\"",{"b":null}],"c":false},"\u0069d":7,"ſize":3,"Name":"first of two"}`,
	`null`, `{}`,
}

var otherLines = []string{
	`{"Raw":[1, 2],"Number":1e3,"Bytes":"AQI=","Pair":[1],"ByID":{"1":"a"},"Addr":"::1","Quoted":{"n":"5"},"Pointer":{"E":1},"STRAẞE":1,"Empty":[{},{}]}`,
	`{"Raw":null,"Addr":null}`, `{"Tags":["a","b"],"Tags":[null]}`, `{"id":1.0}`, `{"id":01}`, `{"id":"1"}`, `{"NAME":128}`, `{"size":-0}`, `{"ratio":1e39}`,
	`{"When":"2026-03-04"}`, `{"When":"2026-02-30T00:00:00Z"}`, `{"id":1,}`, `{"id":1} x`, `{"a":tru}`, `{"a":"\x"}`, `{"a":"\u12g4"}`, "{\"a\":\"\t\"}", `{"a":1.}`, `{"a":-}`,
	`{"a":[1 2]}`, `{"a" 1}`, `{"a":[}`, `{"OK":`, `{"id":`, `[1,2]`, `"text"`, `1e999`, "", strings.Repeat("[", 600) + strings.Repeat("]", 600),
}

func agree[T any](t *testing.T, line string) {
	var got, want T
	err := json.Unmarshal([]byte(line), &want)
	if new(decoder).decode(nodeOf(reflect.TypeFor[T]()), unsafe.Pointer(&got), line) && (err != nil || !reflect.DeepEqual(got, want)) {
		t.Errorf("%s gives\n%#v\nbut encoding/json gives\n%#v, %v", line, got, want, err)
	}
	parsed := make([]T, 1)
	if gotErr := newParser(record.TypeOf[T]()).parse(record.Of(parsed).At(0), line); (gotErr == nil) != (err == nil) || err == nil && !reflect.DeepEqual(parsed[0], want) {
		t.Errorf("%s is parsed as\n%#v, %v\nbut encoding/json gives\n%#v, %v", line, parsed[0], gotErr, want, err)
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, line := range append(plainLines, otherLines...) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) {
			t.Skip()
		}
		agree[usual](t, line)
		agree[*unusual](t, line)
		agree[any](t, line)
		agree[map[string]any](t, line)
		agree[[]uint16](t, line)
		if valid := skipSpace(line, skipValue(line, skipSpace(line, 0), 0)) == len(line); valid && !json.Valid([]byte(line)) {
			t.Errorf("%s is skipped as valid", line)
		}
	})
}

func TestPlainLinesTakeTheFastPath(t *testing.T) {
	for _, line := range plainLines {
		if n := nodeOf(reflect.TypeFor[usual]()); n.kind != structKind || !new(decoder).decode(n, unsafe.Pointer(new(usual)), line) {
			t.Errorf("gave up on %s", line)
		}
	}
}

// agreeInTurn gives all the lines to one parser, and compares only when it has read the last.
func agreeInTurn[T any](t *testing.T, lines []string) {
	p, got, errs := newParser(record.TypeOf[T]()), make([]T, len(lines)), make([]error, len(lines))
	for i, line := range lines {
		errs[i] = p.parse(record.Of(got).At(i), line)
	}
	for i, line := range lines {
		var want T
		if err := json.Unmarshal([]byte(line), &want); (errs[i] == nil) != (err == nil) || err == nil && !reflect.DeepEqual(got[i], want) {
			t.Errorf("line %d, %s, is parsed as\n%#v, %v\nbut encoding/json gives\n%#v, %v", i, line, got[i], errs[i], want, err)
		}
	}
}

func FuzzEarlierLinesChangeNothing(f *testing.F) {
	for _, line := range append(plainLines, otherLines...) {
		f.Add(line + "\n" + line + "\n" + strings.Join(plainLines, "\n"))
	}
	f.Add(`{"id":1,"a key of two words":2}` + "\n" + `{"id": 1,"a key of"two words":2}` + "\n" + `{"id":1,"a key of two words":`)
	f.Add(`{"Tags":["a"` + strings.Repeat(`,"b",null`, slabLength) + `]}` + strings.Repeat("\n"+`{"Tags":["c",null,"d"],"Score":1,"Any":["e",2]}`, 2*slabLength))
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		lines := strings.Split(text, "\n")
		agreeInTurn[usual](t, lines)
		agreeInTurn[map[string]any](t, lines)
	})
}

func TestKeysThatAreDataAreNotAllRemembered(t *testing.T) {
	p, got := newParser(record.TypeOf[base]()), make([]base, 1)
	for i := range int64(3 * extraLeads) {
		line := fmt.Sprintf(`{"key%d":0,"id":%*d}`, i, int(i%300), i)
		if err := p.parse(record.Of(got).At(0), line); err != nil || got[0].ID != i {
			t.Fatalf("%s gives %v, %v", line, got[0], err)
		}
	}
	if n := len(p.state(p.node).leads.byText); n > extraLeads+len(p.node.fields) {
		t.Errorf("%d leads are remembered", n)
	}
}

func TestAppendingToASliceLeavesTheNextAlone(t *testing.T) {
	p, got := newParser(record.TypeOf[[]int]()), make([][]int, 2)
	for i := range got {
		if err := p.parse(record.Of(got).At(i), "[1,2]"); err != nil {
			t.Fatal(err)
		}
	}
	if got[0] = append(got[0], 3); fmt.Sprint(got) != "[[1 2 3] [1 2]]" {
		t.Errorf("got %v", got)
	}
}
