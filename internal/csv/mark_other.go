//go:build !amd64

package csv

func mark(blocks []block, text []byte, separator byte) { markPortably(blocks, text, separator) }
