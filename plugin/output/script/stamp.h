/* SPDX-License-Identifier: LGPL-2.1 */
/* The start of a line of text: who, where and when. */
#ifndef SF_SCRIPT_STAMP_H
#define SF_SCRIPT_STAMP_H

#include "base/out.h"
#include "values.h"

/* Which columns to print, and how. It has no padding, so that it can be compared as bytes. */
struct sf_stamp_style {
	u32 fields;
	u32 asked; /* these are marked, not left out, where a record lacks them */
	u32 comm_width;
	u32 decimals; /* of the time: 6 or 9; 0 for a count of ticks */
};

/* All but the fraction of a second seldom changes on a CPU, so its text is kept. */
struct sf_stamp {
	struct sf_stamp_key {
		struct sf_stamp_style style;
		char comm[SF_COMM_LEN];
		u64 seconds;
		u32 has;
		u32 pid;
		u32 tid;
		u16 cpu;
		u16 mode;
	} key;
	struct sf_out text;
};

/* A zeroed one is empty. */
struct sf_stamps {
	struct sf_stamp by_cpu[256];
};

void sf_stamps_put(struct sf_stamps *stamps, struct sf_out *out, struct sf_stamp_style style,
		   const struct sf_values *v);
void sf_stamps_release(struct sf_stamps *stamps);

#endif
