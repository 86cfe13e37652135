package json

import (
	"encoding/json"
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
