//go:build !amd64

package format

func cutBlocks([]string, string, byte) (n, at int) { return 0, 0 }
