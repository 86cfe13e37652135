//go:build !linux && !darwin && !windows

package conf

func hostMemory() int64 { return 0 }
