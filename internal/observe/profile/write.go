package profile

import (
	"compress/gzip"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

type message []byte

func (m message) number(field protowire.Number, v int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) bytes(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

// WritePprof writes the profile for `go tool pprof`, which needs no binary to read it.
func (s Snapshot) WritePprof(w io.Writer) error {
	var out message
	indexes := map[string]int64{}
	text := func(t string) int64 {
		if _, ok := indexes[t]; !ok {
			indexes[t] = int64(len(indexes))
			out = out.bytes(profileString, []byte(t))
		}
		return indexes[t]
	}
	add := func(field protowire.Number, m message) { out = out.bytes(field, m) }

	text("") // the format wants it first
	add(profileSampleType, message{}.number(valueTypeType, text("cpu")).number(valueTypeUnit, text("nanoseconds")))
	add(profileMapping, message{}.number(mappingID, 1).number(mappingHasFunctions, 1))
	for i, f := range s.frames {
		id := int64(i + 1)
		add(profileFunction, message{}.number(functionID, id).
			number(functionName, text(f.Function)).number(functionFileName, text(f.File)))
		line := message{}.number(lineFunction, id).number(lineNumber, int64(f.Line))
		add(profileLocation, message{}.number(locationID, id).number(locationMapping, 1).bytes(locationLine, line))
	}
	for i, n := range s.nodes {
		if n.self == 0 {
			continue
		}
		var stack []byte
		for at := int32(i); at != root; at = s.nodes[at].parent {
			stack = protowire.AppendVarint(stack, uint64(s.nodes[at].frame+1))
		}
		add(profileSample, message{}.bytes(sampleLocation, stack).number(sampleValue, int64(n.self)))
	}

	z := gzip.NewWriter(w)
	if _, err := z.Write(out); err != nil {
		return err
	}
	return z.Close()
}
