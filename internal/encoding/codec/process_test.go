package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/iskra-go/iskra/internal/base/hashing"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

const childVariable = "CODEC_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		m.Run()
		return
	}
	src := must(io.ReadAll(os.Stdin))
	records := make([]any, 2*len(travellers()))
	if _, _, err := must(For[any]()).Decode(records, src); err != nil {
		panic(err)
	}
	fmt.Print(describeKeys(records[:len(records)/2]), errors.Is(records[len(records)/2].(error), errFormatted))
}

// travellers has equal keys in pairs.
func travellers() []any {
	york := func() *time.Location { return must(time.LoadLocation("America/New_York")) }
	return []any{
		nil, nil, "key", string([]byte("key")), 0.0, math.Copysign(0, -1), math.NaN(), math.Float64frombits(0xfff0000000000123),
		int64(math.MinInt64), int64(math.MinInt64), pair[string, float32]{"a", 0}, pair[string, float32]{"a", float32(math.Copysign(0, -1))},
		time.Unix(5, 0).In(york()), time.Unix(5, 0).UTC(), netip.MustParseAddr("::1%lo"), netip.MustParseAddr("::1%lo"),
	}
}

func partitionsOf(keys []any) []uint32 {
	forms, partitions := make([]string, len(keys)), make([]uint32, len(keys))
	if err := must(KeyOf(record.TypeOf[any]())).Strings(forms, record.Of(keys), new([]byte)); err != nil {
		panic(err)
	}
	for i, form := range forms {
		partitions[i] = hashing.Partition(hashing.String(form), 1<<20)
	}
	return partitions
}

func describeKeys(keys []any) string {
	return fmt.Sprint(partitionsOf(keys), must(For[any]()).Digest(keys, nil))
}

func TestTwoProcessesAgree(t *testing.T) {
	keys := travellers()
	partitions := partitionsOf(keys)
	for i := 0; i < len(keys); i += 2 {
		if partitions[i] != partitions[i+1] || i > 0 && partitions[i] == partitions[i-1] {
			t.Errorf("%v and %v: partitions %v", keys[i], keys[i+1], partitions)
		}
	}
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env = append(os.Environ(), childVariable+"=1", "TZ=Asia/Tokyo", "GORACE=atexit_sleep_ms=0")
	child.Stdin, child.Stderr = bytes.NewReader(must(must(For[any]()).Append(nil, append(keys, errFormatted)))), t.Output()
	got, err := child.Output()
	if want := describeKeys(keys) + "true"; err != nil || string(got) != want {
		t.Errorf("the other process has\n%s (%v), want\n%s", got, err, want)
	}
}
