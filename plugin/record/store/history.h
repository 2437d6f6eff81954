/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * What a flight recorder's segments take of the history that each ring has on each CPU. Records
 * count with the size that they had in the ring, so that -m means what it does in perf. Tallies are
 * free.
 */
#ifndef SF_RECORD_STORE_HISTORY_H
#define SF_RECORD_STORE_HISTORY_H

#include "record/plan/plan.h"

struct sf_history {
	SF_VEC(u32) rings; /* by event: its place in limits */
	SF_VEC(u64) limits;
	u32 nr_cpus;
	/* These have a number for each ring and CPU. */
	u64 *open;	     /* of the segment that is being written */
	u64 *total;	     /* of all the ended ones */
	SF_VEC(u64 *) ended; /* oldest first */
};

void sf_history_init(struct sf_history *history, const struct sf_plan *plan);
/* Accepts a zeroed one. */
void sf_history_release(struct sf_history *history);

/* Counts a record of @size bytes. Returns whether the segment has had its share. */
bool sf_history_add(struct sf_history *history, const struct sf_record *record, u32 size);
void sf_history_end_segment(struct sf_history *history);

/* Whether there are as many ended segments as a flight recorder keeps. */
bool sf_history_is_crowded(const struct sf_history *history);
/* Forgets the oldest ended segment if it must go, and returns whether it did. */
bool sf_history_drop(struct sf_history *history);

#endif
