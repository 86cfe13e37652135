#include "go_asm.h"
#include "textflag.h"

// The linker defines these symbols. They are named here, and not by go:linkname,
// because that would define them too and so move the marks that the runtime relies on.
#define MARK(field, symbol) DATA ·linker+(field)(SB)/const_word, $symbol(SB)

MARK(marks_code, runtime·text)
MARK(marks_code+const_word, runtime·etext)
MARK(marks_constants, runtime·rodata)
MARK(marks_constants+const_word, runtime·erodata)
MARK(marks_types, runtime·types)
MARK(marks_types+const_word, runtime·etypes)
MARK(marks_data, runtime·data)
MARK(marks_data+const_word, runtime·edata)
MARK(marks_bss, runtime·bss)
MARK(marks_bss+const_word, runtime·ebss)
MARK(marks_plainData, runtime·noptrdata)
MARK(marks_plainData+const_word, runtime·enoptrdata)
MARK(marks_plainBSS, runtime·noptrbss)
MARK(marks_plainBSS+const_word, runtime·enoptrbss)
GLOBL ·linker(SB), NOPTR, $marks__size
