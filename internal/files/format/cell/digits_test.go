package cell

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestIntegersAreSpelledAsByStrconv(t *testing.T) {
	check := func(n uint64) {
		if got, want := string(AppendUint([]byte("x"), n)), "x"+strconv.FormatUint(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := string(AppendInt(nil, int64(n))), strconv.FormatInt(int64(n), 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	for n := range uint64(1e4) { // every value of each half of a word
		check(n)
		check(n*1e4 + 9999 - n)
	}
	for _, power := range powersOfTen {
		check(uint64(power))
		check(uint64(power - 1))
	}
	check(1 << 63)
	check(math.MaxUint64)
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		check(r.Uint64() >> r.IntN(64))
	}
}

func TestFloatsAreSpelledAsByStrconv(t *testing.T) {
	check := func(x float64) {
		form := byte('f')
		if abs := math.Abs(x); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
			form = 'e'
		}
		if got, want := string(AppendFloat(nil, x, 64)), strconv.FormatFloat(x, form, -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	withNeighbours := func(x float64) {
		check(x)
		check(-x)
		check(math.Nextafter(x, 0))
		check(math.Nextafter(x, math.Inf(1)))
	}
	for _, x := range []float64{0, 5e-7, 1e-6, 999999999.999999, 1e9, 1e21, math.NaN(), math.Inf(1)} {
		withNeighbours(x)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		withNeighbours(float64(r.Int64N(powersOfTen[1+r.IntN(17)])) / float64(powersOfTen[r.IntN(9)]))
		check(math.Float64frombits(r.Uint64()))
	}
}

func TestTimesAreSpelledAsByPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	check := func(when time.Time) {
		got, gotErr := AppendTime(nil, when)
		want, wantErr := when.AppendText(nil)
		if string(got) != string(want) || (gotErr == nil) != (wantErr == nil) {
			t.Fatalf("got %s, %v; want %s, %v", got, gotErr, want, wantErr)
		}
	}
	// The calendar repeats every 400 years.
	for _, year := range []int{-1, 1800, 9599} {
		for day := range 403 * 366 {
			unit := powersOfTen[r.IntN(15)]
			midnight := time.Date(year, 1, day, 0, 0, 0, 0, time.UTC)
			check(midnight)
			check(midnight.Add(time.Duration(r.Int64N(86400e9) / unit * unit)))
		}
	}
	check(time.Time{})
	check(time.Unix(math.MaxInt64, 0).UTC())
	check(time.Unix(1e9, 5).In(time.FixedZone("", -5400)))
}
