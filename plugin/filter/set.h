/* SPDX-License-Identifier: LGPL-2.1 */
/* Sets of numbers, which is what every comparison of a number comes down to. */
#ifndef SF_FILTER_SET_H
#define SF_FILTER_SET_H

#include "base/search.h"
#include "base/util.h"

/* Both ends are members. */
struct sf_interval {
	u64 low;
	u64 high;
};

/* A zeroed set is empty. Release it with free(set.at). */
struct sf_set {
	struct sf_interval *at;
	size_t count;
	size_t room;
};

#define SF_EVERY_NUMBER ((struct sf_interval){ 0, UINT64_MAX })

void sf_set_add(struct sf_set *set, u64 low, u64 high);
void sf_set_add_all(struct sf_set *set, const struct sf_set *more);
/* Sorts and merges what was added. The functions below need that, and keep it so. */
void sf_set_settle(struct sf_set *set);

void sf_set_intersect(struct sf_set *set, const struct sf_set *other);
void sf_set_clip(struct sf_set *set, struct sf_interval within);
void sf_set_invert(struct sf_set *set, struct sf_interval within);

static inline bool sf_set_has(const struct sf_set *set, u64 value)
{
	size_t at = sf_search_first(i, set->count, set->at[i].high >= value);

	return at < set->count && set->at[at].low <= value;
}

#endif
