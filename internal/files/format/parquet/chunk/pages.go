package chunk

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/parquet-go/parquet-go"
	protocol "github.com/parquet-go/parquet-go/encoding/thrift"
	thrift "github.com/parquet-go/parquet-go/format"
)

const (
	// usualHeader is enough for a header without long statistics.
	usualHeader = 256
	// mostInflation bounds the memory that a damaged header can claim before a codec has seen its page.
	mostInflation = 256
)

// Source gives a file's bytes. The offsets that a [Reader] asks for only ever rise.
type Source interface {
	// ReadAt fills all of p.
	ReadAt(p []byte, offset int64) error
}

// Span gives the bytes of the file that a chunk takes.
func Span(meta *thrift.ColumnMetaData) (start, end int64) {
	start = meta.DataPageOffset
	if at := meta.DictionaryPageOffset; at > 0 && (at < start || start == 0) {
		start = at
	}
	return start, start + meta.TotalCompressedSize
}

// pages steps through the pages of a chunk. Each is a header and a body, and a body that is not asked for is not read.
type pages struct {
	source Source
	// leastRead is the fewest bytes that are asked of the source, so that small pages share a read.
	leastRead int
	codec     thrift.CompressionCodec
	// header is that of the current page, which starts at start, and whose body starts at body.
	header      thrift.PageHeader
	start, body int64
	next, end   int64

	// window holds the file's bytes from windowAt.
	window   []byte
	windowAt int64
	inflated []byte
}

func (p *pages) open(source Source, meta *thrift.ColumnMetaData, leastRead int) {
	*p = pages{source: source, leastRead: leastRead, codec: meta.Codec, window: p.window[:0], inflated: p.inflated}
	p.next, p.end = Span(meta)
}

// bytes gives n bytes from offset, which stay valid until the next call.
func (p *pages) bytes(offset int64, n int) ([]byte, error) {
	ready := p.window[min(offset-p.windowAt, int64(len(p.window))):]
	if len(ready) >= n {
		return ready[:n], nil
	}
	size := int(min(int64(max(n+usualHeader, p.leastRead)), p.end-offset))
	window := sized(p.window, size)
	kept := copy(window, ready)
	p.window = window
	p.windowAt = offset
	return window[:n], p.source.ReadAt(window[kept:], offset+int64(kept))
}

// sized gives a padded buffer of n bytes: b, if that is large enough.
func sized(b []byte, n int) []byte {
	if cap(b) < n+padding {
		return make([]byte, n, n+n/16+padding)
	}
	return b[:n]
}

// advance reads the next header. It returns io.EOF, and wraps it in no other error, at the end of the chunk.
func (p *pages) advance() error {
	if p.next >= p.end {
		return io.EOF
	}
	p.start = p.next
	for size := int64(usualHeader); ; size *= 8 {
		data, err := p.bytes(p.start, int(min(size, p.end-p.start)))
		if err != nil {
			return err
		}
		p.header = thrift.PageHeader{}
		n, err := unmarshal(data, &p.header)
		if err == nil {
			p.body = p.start + int64(n)
			break
		}
		if size >= p.end-p.start {
			return fmt.Errorf("the header of the page at byte %d: %s", p.start, err.Error())
		}
	}
	p.next = p.body + int64(p.header.CompressedPageSize)
	if p.next < p.body || p.next > p.end || p.header.UncompressedPageSize < 0 {
		return fmt.Errorf("the page at byte %d does not fit its column", p.start)
	}
	return nil
}

// unmarshal decodes the struct that data starts with, and returns its length. The struct's bytes share data.
func unmarshal[T thrift.PageHeader | thrift.ColumnIndex | thrift.OffsetIndex](data []byte, to *T) (int, error) {
	r := new(protocol.CompactProtocol).NewReaderFromBytes(data)
	err := protocol.NewDecoder(r).Decode(to)
	return r.BytesRead(), err
}

// stored gives the current page's body as it is in the file.
func (p *pages) stored() ([]byte, error) {
	data, err := p.bytes(p.body, int(p.header.CompressedPageSize))
	if err != nil {
		return nil, err
	}
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc32.ChecksumIEEE(data) {
		return nil, fmt.Errorf("the page at byte %d fails its checksum", p.start)
	}
	return data, nil
}

// inflate decompresses data to size bytes. Those are padded, and valid until the next page unless they are to be kept.
func (p *pages) inflate(data []byte, size int, codec thrift.CompressionCodec, keep bool) ([]byte, error) {
	raw := codec == thrift.Uncompressed || len(data) == 0
	if raw && !keep {
		return data, nil
	}
	if raw {
		return append(make([]byte, 0, len(data)+padding), data...), nil
	}
	if codec == thrift.Snappy { // whose decoder allocates what its own header claims
		if n, err := snappy.DecodedLen(data); err != nil || n != size || n > mostInflation*len(data) {
			return nil, p.wrongSize()
		}
	}
	var room []byte
	if likely := min(size, mostInflation*len(data)); keep {
		room = make([]byte, likely, likely+padding)
	} else {
		p.inflated = sized(p.inflated, likely)
		room = p.inflated
	}
	out, err := parquet.LookupCompressionCodec(codec).Decode(room, data)
	if err != nil {
		return nil, fmt.Errorf("the page at byte %d cannot be decompressed: %s", p.start, err.Error())
	}
	if len(out) != size {
		return nil, p.wrongSize()
	}
	return append(out, make([]byte, padding)...)[:size], nil
}

func (p *pages) wrongSize() error {
	return fmt.Errorf("the page at byte %d does not decompress to the size in its header", p.start)
}

var errNoHeader = errors.New("a page lacks the header of its kind")

// entries is the number that the current page holds.
func (p *pages) entries() (int, error) {
	var n int32
	switch h := &p.header; {
	case h.Type == thrift.DataPage && h.DataPageHeader.Valid:
		n = h.DataPageHeader.V.NumValues
	case h.Type == thrift.DataPageV2 && h.DataPageHeaderV2.Valid:
		n = h.DataPageHeaderV2.V.NumValues
	case h.Type == thrift.DictionaryPage && h.DictionaryPageHeader.Valid:
		n = h.DictionaryPageHeader.V.NumValues
	default:
		return 0, errNoHeader
	}
	if n < 0 {
		return 0, fmt.Errorf("the page at byte %d claims %d values", p.start, n)
	}
	return int(n), nil
}

// statistics are those in the current data page's header.
func (p *pages) statistics() *thrift.Statistics {
	if p.header.Type == thrift.DataPage {
		return &p.header.DataPageHeader.V.Statistics
	}
	return &p.header.DataPageHeaderV2.V.Statistics
}
