package protocol

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/iskra-go/iskra/internal/base/metrics"
)

type rowError struct{ Row int }

func (e *rowError) Error() string { return fmt.Sprint("bad row ", e.Row) }

// stuckError cannot ship, though what it wraps can.
type stuckError struct {
	done  chan struct{}
	cause error
}

func (e stuckError) Error() string { return "stuck: " + e.cause.Error() }
func (e stuckError) Unwrap() error { return e.cause }

func travel(t *testing.T, err error, room int) error {
	t.Helper()
	wire, marshalErr := proto.Marshal(EncodeFailure("Map", err, "", room))
	if marshalErr != nil {
		t.Fatal(marshalErr)
	}
	var f Failure
	if err := proto.Unmarshal(wire, &f); err != nil {
		t.Fatal(err)
	}
	return f.Decode()
}

func TestErrorsKeepTheirIdentity(t *testing.T) {
	sentinel := &rowError{7}
	for name, err := range map[string]error{
		"wrapped":              fmt.Errorf("parsing: %w", sentinel),
		"joined":               errors.Join(io.EOF, sentinel),
		"inside what is stuck": stuckError{make(chan struct{}), sentinel},
	} {
		got := travel(t, err, 1<<20)
		if got.Error() != err.Error() {
			t.Errorf("%s: text is %q, want %q", name, got, err)
		}
		if row, ok := errors.AsType[*rowError](got); !ok || row.Row != 7 {
			t.Errorf("%s: As found %v", name, row)
		}
		if !errors.Is(got, sentinel) || errors.Is(got, &rowError{8}) || errors.Is(got, errors.New("bad row 7")) {
			t.Errorf("%s: Is does not match by type and text", name)
		}
	}
}

func TestErrorWithNoRoomStillMatches(t *testing.T) {
	got := travel(t, &fs.PathError{Op: "open", Path: "x", Err: fs.ErrNotExist}, 0)
	if _, copied := errors.AsType[*fs.PathError](got); copied || !errors.Is(got, fs.ErrNotExist) {
		t.Errorf("copied = %v, Is = %v", copied, errors.Is(got, fs.ErrNotExist))
	}
}

type loopError struct{}

func (loopError) Error() string   { return "\xff" + strings.Repeat("é", 1<<15) + " the cause" }
func (e loopError) Unwrap() error { return e }

func TestMisbehavingErrorsAreBounded(t *testing.T) {
	if text := travel(t, loopError{}, 1<<20).Error(); len(text) > 2*maxText || !strings.HasSuffix(text, "the cause") {
		t.Errorf("got %d bytes, ending in %q", len(text), text[len(text)-20:])
	}
	if text := travel(t, (*rowError)(nil), 1<<20).Error(); !strings.Contains(text, "rowError") {
		t.Errorf("a nil pointer became %q", text)
	}
}

// A figure added to metrics.Task must be added to the protocol too.
func TestEveryMetricTravels(t *testing.T) {
	fields := reflect.TypeFor[metrics.Task]()
	for i := range fields.NumField() {
		var want metrics.Task
		if field := reflect.ValueOf(&want).Elem().Field(i); field.CanInt() {
			field.SetInt(3)
		} else {
			want.HeavyKeys = []metrics.HeavyKey{{Key: "\xff", Partition: 1, Records: 2}}
		}
		end := &TaskEnd{RunTime: int64(want.RunTime), Value: make([]byte, want.ResultBytes), Metrics: EncodeMetrics(&want)}
		if diff := cmp.Diff(want, end.DecodeMetrics()); diff != "" {
			t.Errorf("%s: %s", fields.Field(i).Name, diff)
		}
	}
}
