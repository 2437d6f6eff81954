/* SPDX-License-Identifier: LGPL-2.1 */
/* An address space: mappings that do not overlap. A fork shares all that it leaves unchanged. */
#ifndef SF_SYMBOLS_SPACE_H
#define SF_SYMBOLS_SPACE_H

#include "base/util.h"

struct sf_mapping {
	u64 start;
	u64 end;
	u64 pgoff;
	u64 wall_time; /* by when it was made; 0 if unknown */
	struct sf_dso *dso;
	bool exec;
};

/* NULL is an empty space. */
struct sf_space;

struct sf_space *sf_space_share(struct sf_space *space);
void sf_space_drop(struct sf_space *space);

/* Lays @mapping over what is there. Those who share *@space see no change. True if any code did. */
bool sf_space_map(struct sf_space **space, const struct sf_mapping *mapping);

/* These hold until the space changes. The mapping at @addr, or NULL. */
const struct sf_mapping *sf_space_find(const struct sf_space *space, u64 addr);
/* The mapping at @addr, else the first above it, or NULL. */
const struct sf_mapping *sf_space_find_from(const struct sf_space *space, u64 addr);
/* The last mapping that ends at or below @addr, or NULL. */
const struct sf_mapping *sf_space_find_below(const struct sf_space *space, u64 addr);

size_t sf_space_count(const struct sf_space *space);

#define sf_space_for_each(mapping, space)                                              \
	for (const struct sf_mapping *mapping = sf_space_find_from(space, 0); mapping; \
	     mapping = sf_space_find_from(space, mapping->end))

static inline u64 sf_mapping_offset(const struct sf_mapping *mapping, u64 addr)
{
	return addr - mapping->start + mapping->pgoff;
}

#endif
