#include "textflag.h"

// func prefetch32(base unsafe.Pointer, size uintptr, ids []uint32)
TEXT ·prefetch32(SB), NOSPLIT, $0-40
	MOVD base+0(FP), R0
	MOVD size+8(FP), R1
	MOVD ids_base+16(FP), R2
	MOVD ids_len+24(FP), R3
	CBZ  R3, done

loop:
	MOVWU.P 4(R2), R4
	MUL     R1, R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP
	SUB     $1, R3
	CBNZ    R3, loop

done:
	RET

// func prefetch64(base unsafe.Pointer, size uintptr, mask uint64, hashes []uint64)
TEXT ·prefetch64(SB), NOSPLIT, $0-48
	MOVD base+0(FP), R0
	MOVD size+8(FP), R1
	MOVD mask+16(FP), R5
	MOVD hashes_base+24(FP), R2
	MOVD hashes_len+32(FP), R3
	CBZ  R3, done

loop:
	MOVD.P 8(R2), R4
	AND    R5, R4
	MUL    R1, R4
	ADD    R0, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R3
	CBNZ   R3, loop

done:
	RET

// func prefetchTargets(pointers unsafe.Pointer, stride uintptr, n int)
TEXT ·prefetchTargets(SB), NOSPLIT, $0-24
	MOVD pointers+0(FP), R0
	MOVD stride+8(FP), R1
	MOVD n+16(FP), R3
	CBZ  R3, done

loop:
	MOVD (R0), R4
	PRFM (R4), PLDL1KEEP
	ADD  R1, R0
	SUB  $1, R3
	CBNZ R3, loop

done:
	RET
