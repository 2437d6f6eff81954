/* SPDX-License-Identifier: LGPL-2.1 */
/* Makes the records that --itrace asks for, and passes them on. */
#ifndef SF_PT_EMIT_H
#define SF_PT_EMIT_H

#include "pt/step.h"

/* What all streams share. An event that is not asked for is NULL. */
struct sf_pt_output {
	struct sf_session *session;
	struct sf_itrace itrace;
	bool timed;
	struct sf_event *branches;
	struct sf_event *instructions;
	struct sf_event *transactions;
	struct sf_event *evt;
	struct sf_event *iflag;
	struct sf_event *ptwrite;
	struct sf_event *power[SF_POWER_TYPES];
	struct sf_event *gaps;
	u64 hidden_gaps;

	struct sf_record record;
	struct sf_sink *sink;
	struct sf_error *err;
	int ret; /* the sink's first error, after which it gets no more */
};

/* Whose records a stream is making, and for when. An unknown cpu or tid is -1. */
struct sf_pt_emitter {
	struct sf_pt_output *output;
	u64 time;
	u32 cpu;
	u32 pid;
	u32 tid;
	bool guest;
	bool muted;
};

/* Where something happened. An address that is not known is 0. */
struct sf_pt_place {
	u64 ip;
	u64 addr;
	u32 flags; /* enum sf_flag */
};

/* Adds the events that @output's itrace asks for to its session. */
void sf_pt_output_add_events(struct sf_pt_output *output);

/* Everything that @step tells beside control flow: its notes, and a change of the flag. */
void sf_pt_emit_notes(const struct sf_pt_emitter *emitter, const struct sf_pt_step *step,
		      const struct sf_pt_place *place);
void sf_pt_emit_branch(const struct sf_pt_emitter *emitter, const struct sf_pt_place *place);
void sf_pt_emit_instruction(const struct sf_pt_emitter *emitter, const struct sf_pt_place *place,
			    u64 period);
/* A gap in the trace itself. */
void sf_pt_emit_gap(const struct sf_pt_emitter *emitter, enum sf_gap_reason reason,
		    const char *cause);
/* A gap in the walk alone, from @ip on, which hid at least @branches. */
void sf_pt_emit_lost_walk(const struct sf_pt_emitter *emitter, const char *cause, u64 ip,
			  u64 branches);

#endif
