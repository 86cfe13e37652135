package chunk

import (
	"encoding/binary"

	thrift "github.com/parquet-go/parquet-go/format"
)

// plain decodes values that lie one after another. Its strings share data.
type plain struct {
	Column
	data []byte
	bit  int // of the next boolean
}

// read appends n values to dst.
func (p *plain) read(dst *Values, n int) error {
	switch p.Type {
	case thrift.Boolean:
		return p.readBooleans(dst, n)
	case thrift.ByteArray:
		return p.readByteArrays(dst, n)
	}
	size := p.size()
	if size < 1 || n > len(p.data)/size {
		return errShort
	}
	data := p.data[:n*size]
	p.data = p.data[n*size:]
	if !p.HasWords() {
		all := view(data)
		for i := range n {
			dst.Strings = append(dst.Strings, all[i*size:][:size])
		}
		return nil
	}
	var words []int64
	dst.Words, words = extend(dst.Words, n)
	if size == 4 {
		for i := range words {
			words[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
		return nil
	}
	copy(bytesOf(words), data)
	return nil
}

func (p *plain) readBooleans(dst *Values, n int) error {
	if p.bit+n > 8*len(p.data) {
		return errShort
	}
	for range n {
		dst.Words = append(dst.Words, int64(p.data[p.bit/8]>>(p.bit%8)&1))
		p.bit++
	}
	return nil
}

func (p *plain) readByteArrays(dst *Values, n int) error {
	data := p.data
	if n > len(data)/4 {
		return errShort
	}
	var added []string
	dst.Strings, added = extend(dst.Strings, n)
	for i := range added {
		if len(data) < 4 {
			return errShort
		}
		length := int(binary.LittleEndian.Uint32(data))
		data = data[4:]
		if length > len(data) {
			return errShort
		}
		added[i] = view(data[:length])
		data = data[length:]
	}
	p.data = data
	return nil
}

// appendPlain is the inverse of [plain.read], except that a boolean takes a whole byte until [packBooleans].
func (c Column) appendPlain(dst []byte, v Values) []byte {
	switch c.Type {
	case thrift.Boolean:
		for _, w := range v.Words {
			dst = append(dst, byte(w))
		}
	case thrift.Int32, thrift.Float:
		for _, w := range v.Words {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(w))
		}
	case thrift.Int64, thrift.Double:
		dst = append(dst, bytesOf(v.Words)...)
	case thrift.ByteArray:
		for _, s := range v.Strings {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(len(s)))
			dst = append(dst, s...)
		}
	default:
		for _, s := range v.Strings {
			dst = append(dst, s...)
		}
	}
	return dst
}

// packBooleans turns bytes that are 0 or 1 into bits, in place.
func packBooleans(b []byte) []byte {
	for i, bit := range b {
		if i%8 == 0 {
			b[i/8] = 0
		}
		b[i/8] |= bit << (i % 8)
	}
	return b[:(len(b)+7)/8]
}
