package profile

import (
	"compress/gzip"
	"fmt"
	"io"

	pprof "github.com/google/pprof/profile"

	"github.com/iskra-go/iskra/internal/observe/event"
)

// Stack is one sample of a pprof profile.
type Stack struct {
	Frames []event.Frame // innermost first
	Value  int64         // the sample's last: nanoseconds of CPU, or a count of goroutines
	Labels map[string]string
}

// ReadPprof reads a profile as runtime/pprof writes it.
func ReadPprof(r io.Reader) ([]Stack, error) {
	data, err := gunzip(r)
	if err != nil {
		return nil, fmt.Errorf("reading a profile: %w", err)
	}
	return decode(data)
}

func gunzip(r io.Reader) ([]byte, error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(z)
}

// decode does not use pprof.Parse, which would link the parsers of older formats into the user's program.
func decode(data []byte) ([]Stack, error) {
	p, err := pprof.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("reading a profile: %w", err)
	}
	var stacks []Stack
	for _, sample := range p.Sample {
		stacks = append(stacks, stackOf(sample))
	}
	return stacks, nil
}

func stackOf(sample *pprof.Sample) Stack {
	s := Stack{Labels: map[string]string{}}
	if n := len(sample.Value); n > 0 {
		s.Value = sample.Value[n-1]
	}
	for key, values := range sample.Label {
		s.Labels[key] = values[len(values)-1]
	}
	for _, location := range sample.Location {
		for _, line := range location.Line { // more than one where calls were inlined
			s.Frames = append(s.Frames, event.Frame{Function: line.Function.Name, File: line.Function.Filename, Line: int(line.Line)})
		}
	}
	return s
}

// WritePprof writes the profile for `go tool pprof`, which needs no binary to read it.
func (s Snapshot) WritePprof(w io.Writer) error {
	mapping := &pprof.Mapping{ID: 1, HasFunctions: true} // so that the tool looks for no symbols
	p := &pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: "cpu", Unit: "nanoseconds"}},
		Mapping:    []*pprof.Mapping{mapping},
	}
	for i, f := range s.frames {
		id := uint64(i + 1)
		function := &pprof.Function{ID: id, Name: f.Function, Filename: f.File}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, &pprof.Location{ID: id, Mapping: mapping, Line: []pprof.Line{{Function: function, Line: int64(f.Line)}}})
	}
	for i, n := range s.nodes {
		if n.self == 0 {
			continue
		}
		sample := &pprof.Sample{Value: []int64{int64(n.self)}}
		for at := int32(i); at != root; at = s.nodes[at].parent {
			sample.Location = append(sample.Location, p.Location[s.nodes[at].frame])
		}
		p.Sample = append(p.Sample, sample)
	}
	return p.Write(w)
}
