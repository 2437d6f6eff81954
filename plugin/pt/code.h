/* SPDX-License-Identifier: LGPL-2.1 */
/* The traced code, as runs of instructions that end at a branch. */
#ifndef SF_PT_CODE_H
#define SF_PT_CODE_H

#include "symbols/machine.h"

#define SF_BLOCK_INSTRUCTIONS 22

/* What the trace must tell for a walk to pass a block's last instruction. */
enum sf_block_end {
	SF_BLOCK_FALLS,	      /* nothing: it is no branch */
	SF_BLOCK_DIRECT,      /* nothing: it always goes to the target */
	SF_BLOCK_CONDITIONAL, /* whether it went to the target */
	SF_BLOCK_RETURN,      /* where it went, or only that it matched its call */
	SF_BLOCK_INDIRECT,    /* where it went */
};

struct sf_block {
	u64 start;
	u64 last; /* the address of its last instruction */
	u64 target;
	u64 generation;
	u32 pid;
	u16 flags; /* enum sf_flag, of the last instruction */
	u8 end;	   /* enum sf_block_end */
	u8 bits;
	bool pushes; /* a call that the processor remembers, to compress its return */
	u8 count;
	u8 sizes[SF_BLOCK_INSTRUCTIONS];
};

struct sf_pt_code;

struct sf_pt_code *sf_pt_code_new(struct sf_machine *machine);
void sf_pt_code_free(struct sf_pt_code *code);

/* The block that starts at @ip in @bits-bit code, until the next call; NULL without that code. */
const struct sf_block *sf_pt_code_block(struct sf_pt_code *code, u32 pid, u64 ip, u8 bits);

static inline u64 sf_block_next(const struct sf_block *block)
{
	return block->last + block->sizes[block->count - 1];
}

static inline bool sf_pt_in_kernel(u64 ip)
{
	return ip >> 63;
}

#endif
