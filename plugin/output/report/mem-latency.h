/* SPDX-License-Identifier: LGPL-2.1 */
/* The distribution of some samples' latencies, in a bounded amount of memory. */
#ifndef SF_REPORT_MEM_LATENCY_H
#define SF_REPORT_MEM_LATENCY_H

#include "base/util.h"

/* Up to this many values are kept as they are. */
#define SF_LATENCY_EXACT 1024
/* A histogram cuts each power of two into 2^this buckets. */
#define SF_LATENCY_PRECISION 7

/* A zeroed one is empty. */
struct sf_latency {
	u64 count;
	u64 sum;
	u64 max;
	u64 *slots; /* the values; past SF_LATENCY_EXACT of them, a histogram */
	size_t room;
};

void sf_latency_release(struct sf_latency *latency);

static inline size_t sf_latency_bucket(u64 value)
{
	unsigned int shift =
		63 - __builtin_clzll(value | 1 << SF_LATENCY_PRECISION) - SF_LATENCY_PRECISION;

	return ((size_t)shift << SF_LATENCY_PRECISION) + (value >> shift);
}

/* The slow path of sf_latency_add(): keeps the exact value, or grows the histogram. */
void sf_latency_store(struct sf_latency *latency, u64 value);

/* Hardware gives 0 for what it did not time, so that is left out. */
static inline void sf_latency_add(struct sf_latency *latency, u64 value)
{
	size_t bucket = sf_latency_bucket(value);

	if (!value)
		return;
	if (latency->count > SF_LATENCY_EXACT && bucket < latency->room)
		latency->slots[bucket]++;
	else
		sf_latency_store(latency, value);
	latency->count++;
	latency->sum += value;
	latency->max = sf_max(latency->max, value);
}

/*
 * The least value that @permille thousandths of the values do not exceed; there must be one. From
 * a histogram it is exact below 256, and otherwise within 0.4%.
 */
u64 sf_latency_percentile(struct sf_latency *latency, unsigned int permille);

#endif
