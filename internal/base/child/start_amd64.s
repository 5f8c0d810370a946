#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 56
#define SYS_exit 60

// func startChild(first *call, flags uintptr) int
TEXT ·startChild(SB), NOSPLIT, $0-24
	// Call clone with no new stack. BX points to the current call, and the child inherits it.
	MOVQ first+0(FP), BX
	MOVQ flags+8(FP), DI
	XORL SI, SI
	MOVQ $SYS_clone, AX
	SYSCALL
	CMPQ AX, $0
	JEQ  child
	MOVQ AX, ret+16(FP)
	RET

child:
	// Make the current call. Its first argument is behind a pointer.
	MOVQ call_number(BX), AX
	MOVQ call_first(BX), DI
	MOVQ (DI), DI
	MOVQ call_rest+0(BX), SI
	MOVQ call_rest+8(BX), DX
	MOVQ call_rest+16(BX), R10
	MOVQ call_rest+24(BX), R8
	SYSCALL

	// Store the result, and stop if it is a failure other than the harmless one.
	MOVQ AX, call_result(BX)
	CMPQ AX, call_harmless(BX)
	JEQ  next
	CMPQ AX, $0
	JLT  exit

next:
	// Go on with the next call, if there is one.
	MOVQ call_next(BX), BX
	CMPQ BX, $0
	JNE  child

exit:
	// Exit with status 0 in either case. The parent finds a failure among the results.
	XORL DI, DI
	MOVQ $SYS_exit, AX
	SYSCALL
	JMP  exit
