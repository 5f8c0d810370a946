#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 220
#define SYS_exit 93

// func startChild(first *call, flags uintptr) int
TEXT ·startChild(SB), NOSPLIT, $0-24
	// Call clone with no new stack. R9 points to the current call, and the child inherits it.
	MOVD first+0(FP), R9
	MOVD flags+8(FP), R0
	MOVD ZR, R1
	MOVD $SYS_clone, R8
	SVC
	CBZ  R0, child
	MOVD R0, ret+16(FP)
	RET

child:
	// Make the current call. Its first argument is behind a pointer.
	MOVD call_number(R9), R8
	MOVD call_first(R9), R0
	MOVD (R0), R0
	MOVD call_rest+0(R9), R1
	MOVD call_rest+8(R9), R2
	MOVD call_rest+16(R9), R3
	MOVD call_rest+24(R9), R4
	SVC

	// Store the result, and stop if it is a failure other than the harmless one.
	MOVD R0, call_result(R9)
	MOVD call_harmless(R9), R1
	CMP  R1, R0
	BEQ  next
	CMP  $0, R0
	BLT  exit

next:
	// Go on with the next call, if there is one.
	MOVD call_next(R9), R9
	CBNZ R9, child

exit:
	// Exit with status 0 in either case. The parent finds a failure among the results.
	MOVD ZR, R0
	MOVD $SYS_exit, R8
	SVC
	B    exit
