// SPDX-License-Identifier: LGPL-2.1
#include "filter/set.h"

void sf_set_add(struct sf_set *set, u64 low, u64 high)
{
	if (low <= high)
		*sf_vec_add(set) = (struct sf_interval){ low, high };
}

void sf_set_add_all(struct sf_set *set, const struct sf_set *more)
{
	sf_vec_for_each(range, more)
		sf_set_add(set, range->low, range->high);
}

static int by_low(const void *left, const void *right)
{
	const struct sf_interval *a = left, *b = right;

	return (a->low > b->low) - (a->low < b->low);
}

void sf_set_settle(struct sf_set *set)
{
	struct sf_interval *last = set->at;

	if (!set->count)
		return;
	qsort(set->at, set->count, sizeof(*set->at), by_low);
	sf_vec_for_each(range, set) {
		if (range->low <= last->high || range->low - last->high == 1)
			last->high = sf_max(last->high, range->high);
		else
			*++last = *range;
	}
	set->count = last + 1 - set->at;
}

void sf_set_intersect(struct sf_set *set, const struct sf_set *other)
{
	struct sf_set both = { 0 };

	for (size_t i = 0, j = 0; i < set->count && j < other->count;) {
		const struct sf_interval *a = &set->at[i], *b = &other->at[j];

		sf_set_add(&both, sf_max(a->low, b->low), sf_min(a->high, b->high));
		if (a->high < b->high)
			i++;
		else
			j++;
	}
	free(set->at);
	*set = both;
}

void sf_set_clip(struct sf_set *set, struct sf_interval within)
{
	sf_set_intersect(set, &(struct sf_set){ .at = &within, .count = 1 });
}

void sf_set_invert(struct sf_set *set, struct sf_interval within)
{
	struct sf_set gaps = { 0 };
	u64 next = 0;

	sf_vec_for_each(range, set) {
		if (range->low)
			sf_set_add(&gaps, next, range->low - 1);
		next = range->high + 1;
	}
	/* next has wrapped to zero if the last range ends at UINT64_MAX. */
	if (next || !set->count)
		sf_set_add(&gaps, next, UINT64_MAX);
	free(set->at);
	*set = gaps;
	sf_set_clip(set, within);
}
