package shuffle

import (
	"bytes"
	"os"
	"testing"

	"github.com/iskra-go/iskra/internal/base/conf"
	"github.com/iskra-go/iskra/internal/base/ident"
	"github.com/iskra-go/iskra/internal/store/mapout"
	"github.com/iskra-go/iskra/internal/store/scratch/disk"
)

// MaxServing lets the tests outside the package keep a server busy.
const MaxServing = maxServing

// RequestedMaps lets the tests outside the package read a request.
func RequestedMaps(body []byte) (maps []int) {
	req, _ := parseBlocksRequest(body)
	for _, o := range req.outputs {
		maps = append(maps, o.mapIndex)
	}
	return maps
}

var (
	sampleID     = outputID{1, 2, 3}
	sampleTag    = mapout.Tag(4)
	sampleFrames = [][]byte{[]byte("one"), []byte("two"), []byte("three")}
)

// sample writes sampleFrames to partition 1, and gives the files and the reply that serves them.
func sample(f *testing.F) (index, data, reply []byte) {
	dir := f.TempDir()
	s := NewService(Options{Conf: conf.Default(), Self: ident.Location{Dir: dir}, FS: disk.OS{}})
	w, _ := s.Create(1, 2, 3, 3)
	w.tag = sampleTag // so that a saved input means the same in every run
	for i, frame := range sampleFrames {
		_, _ = w.Append(1, frame), w.Append(i/2*2, []byte("other"))
	}
	_, err := w.Commit(0)
	var out bytes.Buffer
	if err == nil {
		err = newServer(s.outputs, nil).sendBlock(&out, outputKey{dir, sampleID}, &blocksRequest{reduce: 1, allowance: 1000}, new(readBuffers))
	}
	if err != nil {
		f.Fatal(err)
	}
	index, _ = os.ReadFile(sampleID.path(dir, indexSuffix))
	data, _ = os.ReadFile(sampleID.path(dir, dataSuffix))
	return index, data, out.Bytes()
}

// wantSample checks that frames are the start of the block, or all of it if it is said to be whole.
func wantSample(t *testing.T, got [][]byte, whole bool) {
	if len(got) > len(sampleFrames) || whole && len(got) < len(sampleFrames) {
		t.Fatalf("got %q", got)
	}
	for i, frame := range got {
		if !bytes.Equal(frame, sampleFrames[i]) {
			t.Fatalf("got %q", got)
		}
	}
}

func FuzzIndex(f *testing.F) {
	index, data, _ := sample(f)
	f.Add(index, data)
	f.Fuzz(func(t *testing.T, index, data []byte) {
		if len(index) < indexHeader {
			return
		}
		_, _ = parseIndexHeader(index)
		o := &output{index: region{bytes: index, size: int64(len(index))}, data: region{bytes: data, size: int64(len(data))}}
		var got [][]byte
		err := o.entries(frameKey(1, 0), nil, func(e entry) (bool, error) {
			stored, err := o.data.read(e.start(), int(e.length), nil)
			if err == nil {
				err = e.verify(sampleTag, frameKey(1, uint32(len(got))), stored)
			}
			if err == nil {
				got = append(got, stored)
			}
			return true, err
		})
		wantSample(t, got, err == nil)
	})
}

func FuzzReply(f *testing.F) {
	_, _, reply := sample(f)
	f.Add(reply)
	f.Fuzz(func(t *testing.T, reply []byte) {
		q := &fetch{allowance: 1000}
		err := q.receive(bytes.NewReader(reply), 1, []mapout.Tag{sampleTag})
		var got [][]byte
		for _, frame := range q.got {
			got = append(got, frame.stored)
		}
		wantSample(t, got, err == nil && q.need == 0)
	})
}

func FuzzRequest(f *testing.F) {
	f.Add((&blocksRequest{"a", 1, 2, 3, []outputID{sampleID}}).encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		req, err := parseBlocksRequest(b)
		if err != nil {
			return
		}
		if again, err := parseBlocksRequest(req.encode()); err != nil || !bytes.Equal(again.encode(), req.encode()) {
			t.Fatalf("%+v came back as %+v: %v", req, again, err)
		}
	})
}
