#include "textflag.h"

// MATCH sets the low 16 bits of r to which of the bytes at offset in the block equal those of X0.
#define MATCH(offset, r) \
	MOVOU    offset(SI)(BX*1), X1 \
	PCMPEQB  X0, X1               \
	PMOVMSKB X1, r

// TAKE stores the offset of the lowest bit of AX, and clears that bit. If there is none, what it
// stores does not count, and is overwritten later.
#define TAKE \
	BSFQ AX, DX        \
	ADDL BX, DX        \
	MOVL DX, (DI)(CX*4) \
	CMPQ AX, $1        \
	SBBQ $-1, CX       \
	LEAQ -1(AX), DX    \
	ANDQ DX, AX

// func findAll(offsets *uint32, enough int, s string, b byte) (found, searched int)
TEXT ·findAll(SB), NOSPLIT, $0-56
	MOVQ      offsets+0(FP), DI
	MOVQ      enough+8(FP), R8
	MOVQ      s_base+16(FP), SI
	MOVQ      s_len+24(FP), R9
	ANDQ      $-64, R9
	MOVBLZX   b+32(FP), AX
	IMULL     $0x01010101, AX
	MOVD      AX, X0
	PSHUFL    $0, X0, X0
	XORL      BX, BX            // searched
	XORL      CX, CX            // found
	JMP       test

next:
	MATCH(0, AX)
	MATCH(16, DX)
	MATCH(32, R10)
	MATCH(48, R11)
	SHLQ $16, DX
	SHLQ $32, R10
	SHLQ $48, R11
	ORQ  DX, AX
	ORQ  R11, R10
	ORQ  R10, AX

	// Four at a time, needed or not, since how many lines end in a block cannot be predicted.
take:
	TAKE
	TAKE
	TAKE
	TAKE
	JNE  take
	ADDQ $64, BX

test:
	CMPQ CX, R8
	JGE  done
	CMPQ BX, R9
	JLT  next

done:
	MOVQ CX, found+40(FP)
	MOVQ BX, searched+48(FP)
	RET
