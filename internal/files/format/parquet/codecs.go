package parquet

import (
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"
	parquetzstd "github.com/parquet-go/parquet-go/compress/zstd"
)

var codecs = map[string]struct {
	codec     compress.Codec
	extension string
}{
	"none":   {&parquet.Uncompressed, ".parquet"},
	"snappy": {&fastSnappy{}, ".snappy.parquet"},
	"gzip":   {&parquet.Gzip, ".gz.parquet"},
	"zstd":   {&sharedZstd{}, ".zstd.parquet"},
}

// fastSnappy replaces the library's thorough encoder, which took a third of the time of a write.
// Whoever chooses Snappy wants speed; zstd is there for size.
type fastSnappy struct{ snappy.Codec }

func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// sharedZstd replaces the library's encoders, of which each task came to have one, with a window of 8 MiB.
type sharedZstd struct{ parquetzstd.Codec }

// zstdEncoder works on one page for each core at a time, and a page is far smaller than its window.
var zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
})

func (*sharedZstd) Encode(dst, src []byte) ([]byte, error) {
	e, err := zstdEncoder()
	if err != nil {
		return nil, err
	}
	return e.EncodeAll(src, dst[:0]), nil
}
