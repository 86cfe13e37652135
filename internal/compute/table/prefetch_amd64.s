#include "textflag.h"

// func prefetch32(base unsafe.Pointer, size uintptr, ids []uint32)
TEXT ·prefetch32(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), DI
	MOVQ size+8(FP), DX
	MOVQ ids_base+16(FP), SI
	MOVQ ids_len+24(FP), CX
	JMP  test

loop:
	MOVL       (SI), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, SI

test:
	SUBQ $1, CX
	JGE  loop
	RET

// func prefetch64(base unsafe.Pointer, size uintptr, mask uint64, hashes []uint64)
TEXT ·prefetch64(SB), NOSPLIT, $0-48
	MOVQ base+0(FP), DI
	MOVQ size+8(FP), DX
	MOVQ mask+16(FP), BX
	MOVQ hashes_base+24(FP), SI
	MOVQ hashes_len+32(FP), CX
	JMP  test

loop:
	MOVQ       (SI), AX
	ANDQ       BX, AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	PREFETCHT0 12(DI)(AX*1) // a guess may end in the next cache line
	ADDQ       $8, SI

test:
	SUBQ $1, CX
	JGE  loop
	RET

// func prefetchTargets(pointers unsafe.Pointer, stride uintptr, n int)
TEXT ·prefetchTargets(SB), NOSPLIT, $0-24
	MOVQ pointers+0(FP), SI
	MOVQ stride+8(FP), DX
	MOVQ n+16(FP), CX
	JMP  test

loop:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 15(AX) // even a short string may end in the next cache line
	ADDQ       DX, SI

test:
	SUBQ $1, CX
	JGE  loop
	RET
