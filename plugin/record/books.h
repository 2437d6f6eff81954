/* SPDX-License-Identifier: LGPL-2.1 */
/* From what can be counted of one event on one CPU to what was filtered and what was lost. */
#ifndef SF_BOOKS_H
#define SF_BOOKS_H

#include "record/plan.h"

/* Everything counts from the start of the recording. */
struct sf_readings {
	/* From the ring. */
	u64 seen;
	u64 lost_records; /* the sum over its LOST records, unless other events share it */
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
	u64 format_lost;
	u64 counters; /* how many tasks or CPUs have had a counter of their own */
	bool final;   /* the events are disabled and the ring is empty */
};

struct sf_balance {
	u64 filtered;
	u64 filtered_duration;
	u64 lost;      /* for certain */
	u64 estimated; /* lost besides */
	u64 throttled;
};

/* Before the end it errs low, so that each of its numbers only grows. */
struct sf_balance sf_books_balance(const struct sf_event_plan *plan,
				   const struct sf_readings *readings);

/* Brings @booked up to @now, and stores the difference. Returns whether there is any. */
bool sf_books_advance(struct sf_balance *booked, const struct sf_balance *now,
		      struct sf_balance *change);

#endif
