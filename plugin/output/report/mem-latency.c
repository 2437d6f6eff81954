// SPDX-License-Identifier: LGPL-2.1
#include "output/report/mem-latency.h"

void sf_latency_release(struct sf_latency *latency)
{
	free(latency->slots);
}

static u64 middle_of(size_t bucket)
{
	unsigned int shift = sf_max(bucket >> SF_LATENCY_PRECISION, 1) - 1;

	return ((u64)(bucket - ((size_t)shift << SF_LATENCY_PRECISION)) << shift) +
	       (1ULL << shift >> 1);
}

static void count_in_histogram(struct sf_latency *latency, u64 value)
{
	size_t bucket = sf_latency_bucket(value), before = latency->room;

	if (sf_unlikely(bucket >= before)) {
		latency->room = sf_round_up(bucket + 1, 1 << SF_LATENCY_PRECISION);
		latency->slots = sf_realloc(latency->slots, latency->room, sizeof(u64));
		memset(latency->slots + before, 0, (latency->room - before) * sizeof(u64));
	}
	latency->slots[bucket]++;
}

static void make_histogram(struct sf_latency *latency)
{
	sf_cleanup(free) u64 *values = sf_take(latency->slots);

	latency->room = 0;
	for (size_t i = 0; i < SF_LATENCY_EXACT; i++)
		count_in_histogram(latency, values[i]);
}

void sf_latency_store(struct sf_latency *latency, u64 value)
{
	if (latency->count < SF_LATENCY_EXACT) {
		latency->slots = sf_vec_grow(latency->slots, &latency->room, latency->count + 1,
					     sizeof(u64));
		latency->slots[latency->count] = value;
	} else {
		if (sf_unlikely(latency->count == SF_LATENCY_EXACT))
			make_histogram(latency);
		count_in_histogram(latency, value);
	}
}

static int compare_values(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

u64 sf_latency_percentile(struct sf_latency *latency, unsigned int permille)
{
	u64 rank = sf_max((latency->count * permille + 999) / 1000, 1);
	size_t bucket = 0;

	if (latency->count <= SF_LATENCY_EXACT) {
		qsort(latency->slots, latency->count, sizeof(u64), compare_values);
		return latency->slots[rank - 1];
	}
	while (rank > latency->slots[bucket])
		rank -= latency->slots[bucket++];
	return sf_min(middle_of(bucket), latency->max);
}
