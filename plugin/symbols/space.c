// SPDX-License-Identifier: LGPL-2.1
#include "symbols/space.h"

#include "base/search.h"

struct sf_space *sf_space_share(struct sf_space *space)
{
	if (space)
		space->refs++;
	return space;
}

void sf_space_drop(struct sf_space *space)
{
	if (!space || --space->refs)
		return;
	free(space->mappings.at);
	free(space);
}

static size_t first_ending_after(const struct sf_space *space, u64 addr)
{
	return sf_search_first(i, space->mappings.count, space->mappings.at[i].end > addr);
}

const struct sf_mapping *sf_space_find_from(const struct sf_space *space, u64 addr)
{
	size_t index;

	if (!space)
		return NULL;
	index = first_ending_after(space, addr);
	return index < space->mappings.count ? &space->mappings.at[index] : NULL;
}

const struct sf_mapping *sf_space_find(const struct sf_space *space, u64 addr)
{
	const struct sf_mapping *mapping = sf_space_find_from(space, addr);

	return mapping && mapping->start <= addr ? mapping : NULL;
}

/* Puts @count mappings in place of those from @first up to @last. */
static void splice(struct sf_space *space, size_t first, size_t last,
		   const struct sf_mapping *mappings, size_t count)
{
	size_t tail = space->mappings.count - last, size = sizeof(*mappings);

	space->mappings.count = first + count + tail;
	space->mappings.at =
		sf_vec_grow(space->mappings.at, &space->mappings.room, space->mappings.count, size);
	memmove(&space->mappings.at[first + count], &space->mappings.at[last], tail * size);
	memcpy(&space->mappings.at[first], mappings, count * size);
}

static struct sf_space *unshare(struct sf_space *space)
{
	struct sf_space *copy;

	if (space && space->refs == 1)
		return space;
	copy = sf_new(struct sf_space);
	copy->refs = 1;
	if (space)
		splice(copy, 0, 0, space->mappings.at, space->mappings.count);
	sf_space_drop(space);
	return copy;
}

bool sf_space_map(struct sf_space **shared, const struct sf_mapping *mapping)
{
	struct sf_space *space = *shared = unshare(*shared);
	const struct sf_mapping *old = space->mappings.at;
	size_t first = first_ending_after(space, mapping->start), last = first, count = 0;
	struct sf_mapping pieces[3];
	bool code = mapping->exec;

	while (last < space->mappings.count && old[last].start < mapping->end)
		code |= old[last++].exec;
	if (first < last && old[first].start < mapping->start) {
		pieces[count] = old[first];
		pieces[count++].end = mapping->start;
	}
	pieces[count++] = *mapping;
	if (first < last && old[last - 1].end > mapping->end) {
		pieces[count] = old[last - 1];
		pieces[count].pgoff = sf_mapping_offset(&old[last - 1], mapping->end);
		pieces[count++].start = mapping->end;
	}
	splice(space, first, last, pieces, count);
	return code;
}
