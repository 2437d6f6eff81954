/* SPDX-License-Identifier: LGPL-2.1 */
/* An address space: mappings that do not overlap, in order. A fork shares its parent's. */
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
struct sf_space {
	u32 refs;
	SF_VEC(struct sf_mapping) mappings;
};

struct sf_space *sf_space_share(struct sf_space *space);
void sf_space_drop(struct sf_space *space);

/* Lays @mapping over what is there, in a copy if *@space is shared. True if any code changed. */
bool sf_space_map(struct sf_space **space, const struct sf_mapping *mapping);

/* These hold until the space changes. The mapping at @addr, or NULL. */
const struct sf_mapping *sf_space_find(const struct sf_space *space, u64 addr);
/* The mapping at @addr, else the first above it, or NULL. */
const struct sf_mapping *sf_space_find_from(const struct sf_space *space, u64 addr);

static inline u64 sf_mapping_offset(const struct sf_mapping *mapping, u64 addr)
{
	return addr - mapping->start + mapping->pgoff;
}

#endif
