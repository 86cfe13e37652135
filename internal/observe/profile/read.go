package profile

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/iskra-go/iskra/internal/observe/event"
)

// Field numbers of pprof's profile.proto.
const (
	profileSampleType, profileSample, profileMapping, profileLocation = 1, 2, 3, 4
	profileFunction, profileString                                    = 5, 6

	valueTypeType, valueTypeUnit               = 1, 2
	sampleLocation, sampleValue, sampleLabel   = 1, 2, 3
	labelKey, labelText                        = 1, 2
	mappingID, mappingHasFunctions             = 1, 7
	locationID, locationMapping, locationLine  = 1, 2, 4
	lineFunction, lineNumber                   = 1, 2
	functionID, functionName, functionFileName = 1, 2, 4
)

// Stack is one sample of a pprof profile.
type Stack struct {
	Frames []event.Frame // innermost first
	Value  int64         // the sample's last: nanoseconds of CPU, or a count of goroutines
	Labels map[string]string
}

// ReadPprof reads a profile as runtime/pprof writes it.
func ReadPprof(r io.Reader) ([]Stack, error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("reading a profile: %w", err)
	}
	data, err := io.ReadAll(z)
	if err != nil {
		return nil, fmt.Errorf("reading a profile: %w", err)
	}
	return decode(data)
}

func decode(data []byte) ([]Stack, error) {
	var d decoder
	sections := map[protowire.Number][][]byte{}
	for f := range d.fields(data) {
		sections[f.number] = append(sections[f.number], f.bytes)
	}
	for _, s := range sections[profileString] {
		d.strings = append(d.strings, string(s))
	}
	functions := map[uint64]event.Frame{}
	for _, m := range sections[profileFunction] {
		functions[d.number(m, functionID)] = event.Frame{Function: d.text(m, functionName), File: d.text(m, functionFileName)}
	}
	locations := map[uint64][]event.Frame{} // more than one frame where calls were inlined
	for _, m := range sections[profileLocation] {
		id := d.number(m, locationID)
		for f := range d.fields(m) {
			if f.number == locationLine {
				frame := functions[d.number(f.bytes, lineFunction)]
				frame.Line = int(d.number(f.bytes, lineNumber))
				locations[id] = append(locations[id], frame)
			}
		}
	}
	var stacks []Stack
	for _, m := range sections[profileSample] {
		s := Stack{Value: int64(d.number(m, sampleValue)), Labels: map[string]string{}}
		for _, id := range d.numbers(m, sampleLocation) {
			s.Frames = append(s.Frames, locations[id]...)
		}
		for f := range d.fields(m) {
			if f.number == sampleLabel {
				s.Labels[d.text(f.bytes, labelKey)] = d.text(f.bytes, labelText)
			}
		}
		stacks = append(stacks, s)
	}
	if d.malformed {
		return nil, errors.New("reading a profile: malformed data")
	}
	return stacks, nil
}

// decoder yields zero values for what is malformed, and remembers that it did.
type decoder struct {
	strings   []string
	malformed bool
}

type field struct {
	number protowire.Number
	bytes  []byte // the contents, or the encoded value if it is not length-delimited
}

func (d *decoder) fields(m []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(m) > 0 {
			number, kind, n := protowire.ConsumeField(m)
			if n < 0 {
				d.malformed = true
				return
			}
			_, _, tag := protowire.ConsumeTag(m)
			value := m[tag:n]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !yield(field{number, value}) {
				return
			}
			m = m[n:]
		}
	}
}

// numbers reads a repeated integer, packed or not.
func (d *decoder) numbers(m []byte, number protowire.Number) []uint64 {
	var all []uint64
	for f := range d.fields(m) {
		for b := f.bytes; f.number == number && len(b) > 0; {
			v, n := protowire.ConsumeVarint(b)
			if n < 0 {
				d.malformed = true
				return nil
			}
			all, b = append(all, v), b[n:]
		}
	}
	return all
}

func (d *decoder) number(m []byte, number protowire.Number) uint64 {
	all := d.numbers(m, number)
	if len(all) == 0 {
		return 0
	}
	return all[len(all)-1]
}

func (d *decoder) text(m []byte, number protowire.Number) string {
	i := d.number(m, number)
	if i >= uint64(len(d.strings)) {
		d.malformed = true
		return ""
	}
	return d.strings[i]
}
