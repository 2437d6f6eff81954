// SPDX-License-Identifier: LGPL-2.1
#include "symbols/ranges.h"

#include "base/search.h"

/* So many late additions are searched one by one, which spares a sort for each. */
#define MAX_UNSORTED 64

void sf_ranges_add(struct sf_ranges *ranges, u64 start, u64 end, const void *value)
{
	struct sf_range range = { start, end, .order = ranges->all.count, .value = value };

	if (start < end)
		*sf_vec_add(&ranges->all) = range;
}

static int by_start(const void *left, const void *right)
{
	const struct sf_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void sort(struct sf_ranges *ranges)
{
	u64 reach = 0;

	qsort(ranges->all.at, ranges->all.count, sizeof(*ranges->all.at), by_start);
	sf_vec_for_each(range, &ranges->all)
		range->reach = reach = sf_max(reach, range->end);
	ranges->sorted = ranges->all.count;
}

const struct sf_range *sf_ranges_find_among(struct sf_ranges *ranges, u64 addr, size_t count)
{
	const struct sf_range *all = ranges->all.at, *best = NULL;
	size_t at;

	if (ranges->all.count - ranges->sorted > MAX_UNSORTED)
		sort(ranges);
	for (size_t i = ranges->all.count; i-- > ranges->sorted;)
		if (all[i].start <= addr && addr < all[i].end && all[i].order < count)
			return &all[i];
	at = sf_search_first(i, ranges->sorted, all[i].start > addr);
	while (at-- && all[at].reach > addr)
		if (addr < all[at].end && all[at].order < count &&
		    (!best || all[at].order > best->order))
			best = &all[at];
	return best;
}

const struct sf_range *sf_ranges_find(struct sf_ranges *ranges, u64 addr)
{
	return sf_ranges_find_among(ranges, addr, SIZE_MAX);
}

void sf_ranges_release(struct sf_ranges *ranges)
{
	free(ranges->all.at);
}
