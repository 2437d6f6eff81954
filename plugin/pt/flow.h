/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Follows one stream's steps through the traced code. Each step is taken in two halves, which other
 * streams may come between: the code that leads up to it ran at the time of the step before.
 */
#ifndef SF_PT_FLOW_H
#define SF_PT_FLOW_H

#include "pt/code.h"
#include "pt/emit.h"

/* The processor compresses the returns of at most 64 calls. */
#define SF_PT_RETURNS 64

struct sf_pt_flow {
	struct sf_pt_emitter emitter;
	struct sf_pt_code *code; /* NULL if no code is walked */
	struct sf_pt_state state;

	bool located;	 /* ip is the next instruction to run */
	bool approached; /* and it is the one that the step in hand is about */
	u64 ip;
	u64 event_ip;		/* of an event in the step before, else 0 */
	struct sf_block branch; /* with approached: the block that ends at ip */
	u64 outcomes;		/* TNT bits that wait for a deferred TIP */
	u32 nr_outcomes;
	u64 returns[SF_PT_RETURNS];
	u32 top;
	u32 depth;

	/* A stretch that cannot be walked becomes one gap, at its end. */
	const char *lost_cause;
	u64 lost_ip;
	u64 lost_branches;
	bool resumes; /* the next place with code begins the trace anew */

	u64 instructions; /* since the last sample of them */
	u64 next_sample;  /* its time */
};

/* Walks up to the instruction that @step is about. */
void sf_pt_flow_approach(struct sf_pt_flow *flow, const struct sf_pt_step *step);
void sf_pt_flow_take(struct sf_pt_flow *flow, const struct sf_pt_step *step);
/* Emits the gap for a stretch that could not be walked and is still open. */
void sf_pt_flow_flush(struct sf_pt_flow *flow);

#endif
