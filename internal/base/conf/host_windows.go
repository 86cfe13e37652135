package conf

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func hostMemory() int64 {
	var kib uint64
	query := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory")
	if ok, _, _ := query.Call(uintptr(unsafe.Pointer(&kib))); ok == 0 {
		return 0
	}
	return int64(kib) << 10
}
