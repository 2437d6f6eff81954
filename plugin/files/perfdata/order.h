/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Puts records in time order. perf writes each ring's contents in turn, so a file is made of long
 * sorted runs, and these are merged. What does not fit a fixed amount of memory waits on disk.
 */
#ifndef SF_PERFDATA_ORDER_H
#define SF_PERFDATA_ORDER_H

#include "perf/parse.h"

struct sf_perf_queued {
	struct sf_perf_record record;
	u64 time;
	u32 tag; /* the caller's */
};

struct sf_perf_order;

struct sf_perf_order *sf_perf_order_new(void);
void sf_perf_order_free(struct sf_perf_order *order);

/* Keeps a copy of @item and its record's bytes. */
void sf_perf_order_add(struct sf_perf_order *order, const struct sf_perf_queued *item);

/*
 * Returns 1 and the earliest item, or 0 if there is none up to time @limit. Equal times come in the
 * order they were added. The bytes are aligned for u64, and hold until the next call.
 */
int sf_perf_order_next(struct sf_perf_order *order, u64 limit, struct sf_perf_queued *item,
		       struct sf_error *err);

#endif
