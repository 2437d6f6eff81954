/* SPDX-License-Identifier: LGPL-2.1 */
/* An assembler for BPF code whose jumps all go forward. It leaves out what cannot be reached. */
#ifndef SF_FILTER_EMIT_H
#define SF_FILTER_EMIT_H

#include <linux/bpf.h>

#include "base/util.h"

/* A zeroed label is new. It must be placed after the last jump to it. */
struct sf_label {
	size_t last_jump; /* its index + 1, or 0. Until the label is placed, each jump's off does
			     likewise */
};

/* A zeroed one is empty. */
struct sf_emitter {
	SF_VEC(struct bpf_insn) insns;
	size_t last_target; /* the index where a label was last placed */
	bool unreachable;
};

void sf_emit_place(struct sf_emitter *emitter, struct sf_label *label);
void sf_emit_goto(struct sf_emitter *emitter, struct sf_label *label);
void sf_emit_return(struct sf_emitter *emitter, s32 value);

/* These work on r2, and use r3 for a large constant. */
void sf_emit_load(struct sf_emitter *emitter, size_t offset, size_t size); /* from r1 */
void sf_emit_and(struct sf_emitter *emitter, u64 mask);
void sf_emit_xor(struct sf_emitter *emitter, u64 bits);
void sf_emit_if(struct sf_emitter *emitter, u8 op, u64 value, struct sf_label *label);

#endif
