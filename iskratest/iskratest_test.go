package iskratest_test

import (
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/iskra-go/iskra"
	"github.com/iskra-go/iskra/iskratest"
)

func TestMain(m *testing.M) {
	iskra.ServeIfExecutor()
	m.Run()
}

func TestExecutorsAreProcesses(t *testing.T) {
	driver := os.Getpid()
	iskratest.Equal(t, iskra.Map(iskra.Range(iskratest.Start(t), 0, 1, 1), func(int) float64 { return min(math.Abs(float64(os.Getpid()-driver)), 1) }), 1)
}

// recorder keeps a test's complaint.
type recorder struct {
	testing.TB
	complaint string
}

func (r *recorder) Errorf(format string, args ...any) { r.complaint = fmt.Sprintf(format, args...) }

func TestEqualComparesMultisets(t *testing.T) {
	r := iskra.Parallelize(iskratest.Start(t), []float64{2, 0, 2, math.NaN()}, 2)
	for _, c := range []struct {
		want      []float64
		complaint string
	}{
		{[]float64{math.NaN(), 2, 2, math.Copysign(0, -1)}, ""},
		{[]float64{math.NaN(), 2, 0}, "got 4 records, want 3\nunexpected: 2"},
		{[]float64{math.NaN(), 2, 0, 3}, "got 4 records, want 4\nmissing: 3\nunexpected: 2"},
	} {
		rec := &recorder{TB: t}
		iskratest.Equal(rec, r, c.want...)
		if rec.complaint != c.complaint {
			t.Errorf("against %v: got %q, want %q", c.want, rec.complaint, c.complaint)
		}
	}
}
