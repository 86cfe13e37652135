package format

import "github.com/iskra-go/iskra/internal/encoding/record"

// Outlet takes the records that a [Reader] decodes. It decides how many make a batch,
// and gives less room when they are large.
type Outlet interface {
	// Room gives space for up to n more records, and for at least one. It may hold old records.
	Room(n int) record.Batch
	// Advance takes the first n records of the room. An error means that no more are wanted.
	Advance(n int) error
}

// Add gives out copies of records.
func Add(out Outlet, kind *record.Type, records record.Batch) error {
	for records.Len() > 0 {
		n := kind.Copy(out.Room(records.Len()), records)
		if err := out.Advance(n); err != nil {
			return err
		}
		records = records.From(n)
	}
	return nil
}

// Zeroer sets records to their zero value, for a Reader that does not write every field.
// It copies from records that are never written, which for a short batch is faster than [record.Type.Clear].
type Zeroer struct{ zeros record.Buffer }

// NewZeroer makes a Zeroer for one type.
func NewZeroer(kind *record.Type) Zeroer { return Zeroer{record.Buffer{Type: kind}} }

// Zero is like clear.
func (z *Zeroer) Zero(records record.Batch) { z.zeros.Type.Copy(records, z.zeros.Reuse(records.Len())) }

// Records gives a [Writer]'s records to a sink, a batch at a time. It may be called once.
// Its error may be the sink's or the input's, and is to be returned as it is.
type Records func(record.Sink) error

// Copied gives copies of the records. Batches may be shared with a cache, so a method
// of the user's with a pointer receiver, such as MarshalText, must not be given the original.
func (records Records) Copied(kind *record.Type) Records {
	return func(sink record.Sink) error {
		buffer, most := record.Buffer{Type: kind}, kind.BatchLen()
		return records(func(batch record.Batch) error {
			for batch.Len() > 0 {
				copies := buffer.Reuse(min(batch.Len(), most))
				batch = batch.From(kind.Copy(copies, batch))
				if err := sink(copies); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// Each calls f with a copy of each record.
func (records Records) Each(kind *record.Type, f func(record.Ref) error) error {
	return records.Copied(kind)(func(copies record.Batch) error {
		for i := range copies.Len() {
			if err := f(copies.At(i)); err != nil {
				return err
			}
		}
		return nil
	})
}
