/* SPDX-License-Identifier: LGPL-2.1 */
/* What happened inside spans, and where the slow ones differ from the others. */
#ifndef SF_REPORT_SPAN_CAUSES_H
#define SF_REPORT_SPAN_CAUSES_H

#include "buckets.h"
#include "output/aggregate/chains.h"

/* Ready once chains.store is set in a zeroed one. */
struct sf_causes {
	struct sf_chains chains;
	const struct sf_event *waits; /* the event by which spans are split; or NULL */
	struct sf_map threads;	      /* by tid: the records that lay in spans */
	struct sf_map sums;
};

/* The time that a span was off the CPU. */
struct sf_span_waits {
	u64 runnable;
	u64 blocked;
};

/* The spans of one event that hold records, divided at the start of a bucket. */
struct sf_span_groups {
	u32 first_slow;
	u64 slow;
	u64 slow_duration;
	u64 others;
};

/* Takes a data record that lies in a span. */
void sf_causes_add(struct sf_causes *causes, const struct sf_record *record);
/* Counts towards @span the records that it holds, those of spans inside it too. */
struct sf_span_waits sf_causes_close(struct sf_causes *causes, const struct sf_record *span);
/* Adds rows for the span's @event, and returns whether there were any. */
bool sf_causes_put(const struct sf_causes *causes, const struct sf_event *event,
		   const struct sf_span_groups *groups, struct sf_table *table);
void sf_causes_release(struct sf_causes *causes);

#endif
