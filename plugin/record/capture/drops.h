/* SPDX-License-Identifier: LGPL-2.1 */
/* From what can be counted of one event on one CPU to what was filtered and what was lost. */
#ifndef SF_CAPTURE_DROPS_H
#define SF_CAPTURE_DROPS_H

#include "record/plan/plan.h"

/* Everything counts from the start of the recording. */
struct sf_readings {
	/* From the ring. */
	u64 seen;
	u64 lost_records; /* the sum over its LOST records, unless other events share it */
	u64 lost_samples; /* that the hardware dropped, as when PEBS records collide */
	u64 throttles;
	/* From the program. */
	u64 kept;
	u64 rejected;
	u64 failed;
	u64 foreign;
	u64 rejected_duration;
	/* From read(), so recent only when @final. */
	u64 count;
	u64 twin_count;
	s64 twin_lead_before; /* twin_count - count at the previous read() */
	u64 format_lost;
	u64 enabled; /* nanoseconds, for an event that takes a counter */
	u64 running;
	u64 instances; /* how many tasks or CPUs have had a counter of their own */
	bool final;    /* the events are disabled and the ring is empty */
};

/* Before the end it errs low, so that each of its numbers only grows. */
struct sf_drops sf_drops_count(const struct sf_event_plan *plan,
			       const struct sf_readings *readings);

/* Brings @written up to @now, and stores the difference. Returns whether there is any. */
bool sf_drops_advance(struct sf_drops *written, const struct sf_drops *now,
		      struct sf_drops *change);

#endif
