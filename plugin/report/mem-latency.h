/* SPDX-License-Identifier: LGPL-2.1 */
/* The distribution of some samples' latencies, in a bounded amount of memory. */
#ifndef SF_MEM_LATENCY_H
#define SF_MEM_LATENCY_H

#include "core/util.h"

/* Up to this many values are kept as they are. */
#define SF_LATENCY_EXACT 1024

/* A zeroed one is empty. */
struct sf_latency {
	u64 count;
	u64 sum;
	u64 max;
	u64 *slots; /* the values; past SF_LATENCY_EXACT of them, a histogram */
	size_t room;
};

void sf_latency_release(struct sf_latency *latency);

/* Hardware gives 0 for what it did not time, so that is left out. */
void sf_latency_add(struct sf_latency *latency, u64 value);

/*
 * The least value that @permille thousandths of the values do not exceed; there must be one. From
 * a histogram it is exact below 256, and otherwise within 0.4%.
 */
u64 sf_latency_percentile(struct sf_latency *latency, unsigned int permille);

#endif
