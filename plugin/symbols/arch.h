/* SPDX-License-Identifier: LGPL-2.1 */
/* What unwinding must know of each machine. */
#ifndef SF_SYMBOLS_ARCH_H
#define SF_SYMBOLS_ARCH_H

#include "symbols/cfi.h"

/* Registers go by DWARF's numbers. */
struct sf_arch {
	const char *names; /* uname's, each followed by a space */
	u8 abi;		   /* PERF_SAMPLE_REGS_ABI_* */
	u8 word;
	u8 nr_registers;
	u8 sp;
	u8 fp;
	u8 perf_ip;
	u8 perf_link; /* where a call leaves its return address; 0 if that is the stack */
	u8 perf_numbers[SF_REGISTERS];
	bool fp_gives_sp; /* the frame record lies at the very top of its frame */
	u64 address_mask; /* of a return address, which may be signed in its other bits */
	const struct sf_rule *at_entry;	    /* holds at the first instruction of any function */
	const struct sf_rule *syscall_stub; /* for a vdso that is not at hand; or NULL */
	const struct sf_rule *signal_frame; /* holds in the code that calls rt_sigreturn; or NULL */
	/* Whether @code starts with that call, and whether it sets a frame pointer anywhere. */
	bool (*calls_sigreturn)(const u8 *code, size_t len);
	bool (*sets_frame_pointer)(const u8 *code, size_t len);
};

/* NULL if its stacks cannot be walked. */
const struct sf_arch *sf_arch_find(const char *name, u64 abi);

#endif
