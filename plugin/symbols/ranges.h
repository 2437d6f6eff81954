/* SPDX-License-Identifier: LGPL-2.1 */
/* Address ranges that may overlap, each with a value. A zeroed set is empty. */
#ifndef SF_SYMBOLS_RANGES_H
#define SF_SYMBOLS_RANGES_H

#include "base/util.h"

struct sf_range {
	u64 start;
	u64 end;
	u64 reach; /* the highest end of this range and those before it */
	u64 order;
	const void *value;
};

struct sf_ranges {
	SF_VEC(struct sf_range) all;
	size_t sorted; /* how many of them are */
};

/* The range keeps @value without owning it. */
void sf_ranges_add(struct sf_ranges *ranges, u64 start, u64 end, const void *value);
/* Of the ranges that hold @addr, the one added last; or NULL. It holds until the next call. */
const struct sf_range *sf_ranges_find(struct sf_ranges *ranges, u64 addr);
/* Likewise, among the first @count that were added. */
const struct sf_range *sf_ranges_find_among(struct sf_ranges *ranges, u64 addr, size_t count);
void sf_ranges_release(struct sf_ranges *ranges);

#endif
