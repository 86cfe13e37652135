package chunk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	thrift "github.com/parquet-go/parquet-go/format"
)

// form is how the values of the current page are read.
type form uint8

const (
	asPlain form = iota
	asIndexes
	asBooleanRuns
)

// oldDictionary is how older writers name the encoding both of a dictionary and of the indexes into it.
const oldDictionary = thrift.PlainDictionary //nolint:staticcheck // It is deprecated only for writing.

func isIndexed(e thrift.Encoding) bool { return e == thrift.RLEDictionary || e == oldDictionary }

// loadDictionary decodes the current page, which is a dictionary of n values.
func (r *Reader) loadDictionary(n int) error {
	if r.dictionary != nil {
		return errors.New("it has a second dictionary")
	}
	if e := r.pages.header.DictionaryPageHeader.V.Encoding; e != thrift.Plain && e != oldDictionary {
		return fmt.Errorf("its dictionary is in the encoding %v", e)
	}
	data, err := r.pages.stored()
	if err != nil {
		return err
	}
	data, err = r.pages.inflate(data, int(r.pages.header.UncompressedPageSize), r.pages.codec, !r.HasWords())
	if err != nil {
		return err
	}
	r.dictionary = new(Values)
	r.dictionaryBytes = len(data) + 40*n // as a vector, and as its user converts it
	return (&plain{Column: r.Column, data: data}).read(r.dictionary, n)
}

// load readies the decoders of the current data page.
func (r *Reader) load() error {
	data, err := r.pages.stored()
	if err != nil {
		return err
	}
	r.loaded = true
	if r.pages.header.Type == thrift.DataPage {
		return r.loadV1(data, &r.pages.header.DataPageHeader.V)
	}
	return r.loadV2(data, &r.pages.header.DataPageHeaderV2.V)
}

// shares reports whether values in this encoding point into their page, which must then never be reused.
func (r *Reader) shares(e thrift.Encoding) bool { return !r.HasWords() && e == thrift.Plain }

// loadV1 takes a page whose levels are compressed with its values.
func (r *Reader) loadV1(data []byte, h *thrift.DataPageHeader) error {
	data, err := r.pages.inflate(data, int(r.pages.header.UncompressedPageSize), r.pages.codec, r.shares(h.Encoding))
	if err != nil {
		return err
	}
	if data, err = r.cutLevels(&r.rep, r.MaxRep, h.RepetitionLevelEncoding, data); err != nil {
		return err
	}
	if data, err = r.cutLevels(&r.def, r.MaxDef, h.DefinitionLevelEncoding, data); err != nil {
		return err
	}
	return r.loadValues(h.Encoding, data)
}

// cutLevels gives to the levels that data starts with, and returns the rest.
func (r *Reader) cutLevels(to *hybrid, most uint8, e thrift.Encoding, data []byte) (rest []byte, err error) {
	var levels []byte
	switch {
	case most == 0:
		return data, nil
	case e == thrift.RLE:
		levels, rest, err = cutSized(data)
	case e == thrift.BitPacked:
		levels, rest, err = unpackOldLevels(data, r.left, widthOf(most))
	default:
		err = fmt.Errorf("a page has levels in the encoding %v", e)
	}
	if err != nil {
		return nil, err
	}
	return rest, to.reset(levels, widthOf(most), int(most)+1)
}

func widthOf(level uint8) uint { return uint(bits.Len8(level)) }

// cutSized takes from data a length of four bytes and as many bytes as that says.
func cutSized(data []byte) (part, rest []byte, err error) {
	if len(data) < 4 {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	if end > len(data) {
		return nil, nil, errShort
	}
	return data[4:end], data[end:], nil
}

// loadV2 takes a page whose levels come before the part that may be compressed.
func (r *Reader) loadV2(data []byte, h *thrift.DataPageHeaderV2) error {
	reps, defs := int(h.RepetitionLevelsByteLength), int(h.DefinitionLevelsByteLength)
	if reps < 0 || defs < 0 || reps+defs > len(data) {
		return errShort
	}
	if err := r.rep.reset(data[:reps], widthOf(r.MaxRep), int(r.MaxRep)+1); err != nil {
		return err
	}
	if err := r.def.reset(data[reps:][:defs], widthOf(r.MaxDef), int(r.MaxDef)+1); err != nil {
		return err
	}
	codec := r.pages.codec
	if h.IsCompressed.Valid && !h.IsCompressed.V {
		codec = thrift.Uncompressed
	}
	size := int(r.pages.header.UncompressedPageSize) - reps - defs
	if size < 0 {
		return r.pages.wrongSize()
	}
	data, err := r.pages.inflate(data[reps+defs:], size, codec, r.shares(h.Encoding))
	if err != nil {
		return err
	}
	return r.loadValues(h.Encoding, data)
}

func (r *Reader) loadValues(e thrift.Encoding, data []byte) (err error) {
	r.form = asPlain
	r.pageBytes = 0
	switch {
	case len(data) == 0: // only nulls
	case isIndexed(e) && r.dictionary == nil:
		return errors.New("a page refers to a dictionary, and there is none")
	case isIndexed(e) && r.dictionary.Len() == 0: // only nulls again
		data = nil
	case isIndexed(e):
		r.form = asIndexes
		return r.runs.reset(data[1:], uint(data[0]), r.dictionary.Len())
	case e == thrift.RLE && r.Type == thrift.Boolean:
		r.form = asBooleanRuns
		if data, _, err = cutSized(data); err != nil {
			return err
		}
		return r.runs.reset(data, 1, 2)
	case e != thrift.Plain:
		if data, err = r.toPlain(e, data, r.left); err != nil {
			return fmt.Errorf("the page at byte %d: %s", r.pages.start, err.Error())
		}
		r.pageBytes = len(data)
	case r.shares(e):
		r.pageBytes = len(data)
	}
	r.plain = plain{Column: r.Column, data: data}
	return nil
}
