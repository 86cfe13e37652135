package pipeline

import (
	"fmt"

	"github.com/iskra-go/iskra/internal/encoding/codec"
	"github.com/iskra-go/iskra/internal/encoding/record"
)

// BatchBytes is about the most that the records of one batch point to.
const BatchBytes = 256 << 10

// Decoder turns frames into batches. A batch may span frames, since those of a wide shuffle are tiny.
type Decoder struct {
	codec *codec.Codec
	out   record.Sink
	batch record.Batch
	most  int // the length that the batch grows to
	n     int
	bytes int
}

// NewDecoder makes a decoder of records of type t.
func NewDecoder(t *record.Type, out record.Sink) *Decoder {
	return &Decoder{codec: Must(codec.Of(t)), out: out, most: t.BatchLen()}
}

// Frame takes the records of a frame, and may hold some back.
func (d *Decoder) Frame(frame []byte) error {
	for len(frame) > 0 {
		if d.batch.Len() == 0 {
			d.batch = d.codec.Type.Make(min(32, d.most))
		}
		n, rest, err := d.codec.Decode(d.batch.From(d.n), frame)
		if err != nil {
			return fmt.Errorf("decoding records: %w", err)
		}
		d.n += n
		d.bytes += len(frame) - len(rest)
		frame = rest
		full := d.n == d.batch.Len()
		if full || d.bytes >= BatchBytes {
			if err := d.Flush(); err != nil {
				return err
			}
		}
		if full && d.batch.Len() < d.most {
			d.batch = d.codec.Type.Make(min(4*d.batch.Len(), d.most))
		}
	}
	return nil
}

// Flush gives out the records that are held back.
func (d *Decoder) Flush() error {
	n := d.n
	d.n, d.bytes = 0, 0
	if n == 0 {
		return nil
	}
	return d.out(d.batch.Cut(0, n))
}

// DecodeFrame gives out the records of a single frame.
func DecodeFrame(t *record.Type, frame []byte, out record.Sink) error {
	d := NewDecoder(t, out)
	if err := d.Frame(frame); err != nil {
		return err
	}
	return d.Flush()
}
