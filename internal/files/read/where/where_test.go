package where

import (
	"database/sql"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"
)

var symbols = []string{"=", "!=", "<", "<=", ">", ">="}

func holds(op string, order int) bool {
	return map[string]bool{"=": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[op]
}

// A number is a Value beside the Rat that it should equal.
type number struct {
	value Value
	exact *big.Rat
}

// randomNumber stays near the places where a conversion would round or wrap.
func randomNumber(r *rand.Rand) number {
	edges := []uint64{0, 10, 1 << 24, 1 << 53, 1e18, 1 << 63}
	n := edges[r.IntN(len(edges))] + uint64(r.IntN(5)-2)
	if r.IntN(4) == 0 {
		n = -n
	}
	scale := []int{0, 1, 2, 19, 20, -1}[r.IntN(6)]
	decimal, _ := new(big.Rat).SetString(big.NewInt(int64(n)).String() + "e" + big.NewInt(int64(-scale)).String())
	switch r.IntN(6) {
	case 0:
		return number{Int(int64(n)), new(big.Rat).SetInt64(int64(n))}
	case 1:
		return number{Uint(n), new(big.Rat).SetUint64(n)}
	case 2:
		return number{Float(float64(n)), new(big.Rat).SetFloat64(float64(n))}
	case 3:
		x, _ := decimal.Float64()
		return number{Float(x), new(big.Rat).SetFloat64(x)}
	case 4:
		return number{Decimal(int64(n), scale), decimal}
	}
	return number{Rat(decimal), decimal}
}

func TestNumbersCompareExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		a, b := randomNumber(r), randomNumber(r)
		if got, want := compare(&a.value, &b.value), a.exact.Cmp(b.exact); got != want {
			t.Fatalf("compare(%+v, %+v) = %d, want %d", a.value, b.value, got, want)
		}
	}
}

func TestMayMatchIsExactForIntegers(t *testing.T) {
	conditions := []Condition{New("n", "in", []int{}), New("n", "in", [3]int8{5, 2, 5}), New("n", "in", []any{7.0, uint8(1)})}
	for _, op := range symbols {
		conditions = append(conditions, New("n", op, 3))
	}
	for _, c := range conditions {
		for least := range int64(9) {
			some := false
			for most := least; most < 9; most++ {
				some = some || c.Matches(Int(most))
				if got := c.MayMatch(Int(least), Int(most)); got != some {
					t.Errorf("%s: MayMatch(%d, %d) = %v", &c, least, most, got)
				}
			}
		}
	}
}

func TestDoubtfulBoundsRuleNothingOut(t *testing.T) {
	three, notThree := New("n", "=", 3), New("n", "!=", 3)
	for _, bounds := range [][2]Value{{}, {{}, Int(3)}, {Float(math.NaN()), Int(5)}, {Int(9), Int(5)}, {Text("a"), Text("b")}} {
		if !three.MayMatch(bounds[0], bounds[1]) {
			t.Errorf("MayMatch(%+v) = false", bounds)
		}
	}
	if three.MayMatch(Value{}, Int(2)) {
		t.Error("one bound was not enough")
	}
	if !notThree.MayMatch(Float(3), Float(3)) {
		t.Error("the bounds of floats ruled out NaN")
	}
}

func TestNullMatchesNothingAndNaNOnlyUnequal(t *testing.T) {
	for _, op := range symbols {
		c := New("x", op, 1.5)
		if c.Matches(Value{}) || c.Matches(Text("2")) || c.Matches(Float(math.NaN())) != (op == "!=") {
			t.Errorf("%s matches a null or a text, or is wrong about NaN", &c)
		}
	}
}

func TestFieldsCompareAsTheirValues(t *testing.T) {
	type (
		code  uint16
		name  string
		stamp time.Time
		day   struct{ time.Time }
	)
	noon := time.Date(1960, 3, 25, 12, 0, 0, 5, time.UTC)
	for _, test := range []struct {
		field, value any
		order        int
	}{
		{int8(-1), uint64(math.MaxUint64), -1},
		{code(7), 6.5, 1},
		{float32(0.1), 0.1, 0},
		{float32(1 << 24), 1<<24 + 1, 0},
		{0.1, big.NewRat(1, 10), 1},
		{math.Inf(-1), big.NewRat(1, 10), -1},
		{math.Copysign(0, -1), 0, 0},
		{*big.NewRat(1, 3), big.NewRat(2, 6), 0},
		{name("é"), []byte("z"), 1},
		{[2]byte{'a', 'b'}, "ab", 0},
		{[]byte("a"), name("ab"), -1},
		{true, false, 1},
		{time.Minute, time.Hour, -1},
		{noon, noon.In(time.FixedZone("", 3600)), 0},
		{stamp(noon), noon.Add(1), -1},
		{day{noon}, time.Unix(0, 0), -1},
		{new(4), sql.NullInt32{Int32: 4, Valid: true}, 0},
		{sql.Null[string]{V: "b", Valid: true}, new("a"), 1},
	} {
		field := reflect.New(reflect.TypeOf(test.field))
		field.Elem().Set(reflect.ValueOf(test.field))
		load, _ := LoaderOf(field.Elem().Type())
		for _, op := range symbols {
			c := New("x", op, test.value)
			bound, err := c.Bind(field.Elem().Type())
			if err != nil {
				t.Fatal(err)
			}
			want := holds(op, test.order)
			if bound.Matches(load(field.UnsafePointer())) != want || bound.Matches(Of(test.field)) != want {
				t.Errorf("%s is not %v for the %T %v", &c, want, test.field, test.field)
			}
		}
	}
}

func TestEmptyHoldersAreNull(t *testing.T) {
	var zeros struct {
		P *int
		N sql.NullTime
		A any
	}
	for f := range reflect.TypeOf(zeros).Fields() {
		load, _ := LoaderOf(f.Type)
		if !load(unsafe.Add(unsafe.Pointer(&zeros), f.Offset)).IsNull() {
			t.Errorf("a zero %v is not null", f.Type)
		}
	}
}

func TestArgumentsAreCopied(t *testing.T) {
	text, huge := []byte("a"), new(big.Rat).SetFloat64(1e30)
	texts, numbers := New("x", "in", [][]byte{text}), New("x", "=", huge)
	text[0] = 'b'
	huge.SetInt64(1)
	if !texts.Matches(Text("a")) || !numbers.Matches(Float(1e30)) {
		t.Error("a condition changed with its argument")
	}
}

func TestMistakesNameTheFix(t *testing.T) {
	for want, c := range map[string]Condition{
		`fileio.Where("x", "==", 1): the operator is unknown; use =`: New("x", "==", 1),

		"has no name":                   New("", "=", 1),
		"is nil":                        New("x", "=", (*int)(nil)),
		"is NaN":                        New("x", "!=", math.NaN()),
		"element 1: the value is nil":   New("x", "in", []any{1, nil}),
		"give the list one type":        New("x", "in", []any{1, "2"}),
		"needs a slice or an array":     New("x", "in", nil),
		"the operator in for a list":    New("x", "=", []int{1}),
		"complex128 cannot be compared": New("x", "in", []complex128{}),
		"is a string; pass a number":    New("x", "<", "1"),
		"is a bool; pass a number":      New("x", "in", []bool{}),
	} {
		if _, err := c.Bind(reflect.TypeFor[int]()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestString(t *testing.T) {
	for want, c := range map[string]Condition{
		"day >= 2026-03-25":                  New("day", ">=", time.Date(2026, 3, 25, 0, 0, 0, 0, time.UTC)),
		`city != "Lund"`:                     New("city", "!=", "Lund"),
		"price < 0.05":                       New("price", "<", big.NewRat(1, 20)),
		"id in [7, 6, 5, 4, -3, and 2 more]": New("id", "in", []int{7, 6, 5, 4, -3, 2, 1}),
	} {
		if got := c.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkMatches(b *testing.B) {
	ids := make([]int, 1_000_000)
	for i := range ids {
		ids[i] = 3 * i
	}
	for _, c := range []Condition{New("n", "<", 1000), New("n", "in", ids)} {
		b.Run(c.symbol, func(b *testing.B) {
			for n := int64(0); b.Loop(); n = (n + 104729) % 3e6 {
				c.Matches(Int(n))
			}
		})
	}
}
