// SPDX-License-Identifier: LGPL-2.1

// Takes 3 page faults in a goroutine, below 200 calls of descend.
package main

import (
	"syscall"
	"unsafe"
)

//go:noinline
func leaf(area uintptr) {
	for page := uintptr(0); page < 3; page++ {
		*(*byte)(unsafe.Pointer(area + page*4096)) = 1
	}
}

//go:noinline
func descend(area uintptr, depth int) byte {
	var ballast [128]byte
	ballast[depth%128] = 1
	if depth > 1 {
		descend(area, depth-1)
	} else {
		leaf(area)
	}
	return ballast[area%128]
}

func main() {
	area, _, _ := syscall.Syscall6(syscall.SYS_MMAP, 0x200000000000, 3*4096,
		syscall.PROT_READ|syscall.PROT_WRITE,
		syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_FIXED, ^uintptr(0), 0)
	done := make(chan byte)
	go func() { done <- descend(area, 200) }()
	<-done
}
