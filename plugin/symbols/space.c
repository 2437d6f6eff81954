// SPDX-License-Identifier: LGPL-2.1
/*
 * A space is a treap whose nodes are counted, and copied on write. A change costs time and memory
 * for one path from the root, however many mappings and forks there are.
 */
#include "symbols/space.h"

#include "symbols/dso.h"

struct sf_space {
	struct sf_space *lower;
	struct sf_space *higher;
	struct sf_mapping mapping;
	u32 refs;
	u32 priority; /* random, and no lower than its children's */
	u32 count;    /* this and @has_code are of the whole subtree */
	bool has_code;
};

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
	sf_space_drop(space->lower);
	sf_space_drop(space->higher);
	space->mapping.dso->mappings--;
	free(space);
}

size_t sf_space_count(const struct sf_space *space)
{
	return space ? space->count : 0;
}

const struct sf_mapping *sf_space_find_from(const struct sf_space *space, u64 addr)
{
	const struct sf_mapping *found = NULL;

	while (space) {
		if (space->mapping.end <= addr) {
			space = space->higher;
			continue;
		}
		found = &space->mapping;
		space = found->start <= addr ? NULL : space->lower;
	}
	return found;
}

const struct sf_mapping *sf_space_find(const struct sf_space *space, u64 addr)
{
	const struct sf_mapping *mapping = sf_space_find_from(space, addr);

	return mapping && mapping->start <= addr ? mapping : NULL;
}

const struct sf_mapping *sf_space_find_below(const struct sf_space *space, u64 addr)
{
	const struct sf_mapping *found = NULL;

	while (space) {
		if (space->mapping.end <= addr)
			found = &space->mapping;
		space = space->mapping.end <= addr ? space->higher : space->lower;
	}
	return found;
}

static bool has_code(const struct sf_space *space)
{
	return space && space->has_code;
}

static struct sf_space *sum_up(struct sf_space *node)
{
	node->count = 1 + sf_space_count(node->lower) + sf_space_count(node->higher);
	node->has_code = node->mapping.exec || has_code(node->lower) || has_code(node->higher);
	return node;
}

/* The node's address goes into its priority, so that a traced program cannot choose the shape. */
static struct sf_space *new_node(const struct sf_mapping *mapping)
{
	struct sf_space *node = sf_new(struct sf_space);

	node->mapping = *mapping;
	node->refs = 1;
	node->priority = sf_hash_mix(sf_hash_mix(0, (uintptr_t)node), mapping->start);
	mapping->dso->mappings++;
	return sum_up(node);
}

/* This and the two functions below take over the references that they are given. */
static struct sf_space *unshare(struct sf_space *node)
{
	struct sf_space *copy;

	if (node->refs == 1)
		return node;
	node->refs--;
	copy = new_node(&node->mapping);
	copy->priority = node->priority;
	copy->lower = sf_space_share(node->lower);
	copy->higher = sf_space_share(node->higher);
	return copy;
}

/* Returns the mappings that start below @addr, and leaves the others in *@rest. */
static struct sf_space *split(struct sf_space *node, u64 addr, struct sf_space **rest)
{
	struct sf_space *below;

	if (!node)
		return *rest = NULL;
	node = unshare(node);
	if (node->mapping.start < addr) {
		node->higher = split(node->higher, addr, rest);
		return sum_up(node);
	}
	below = split(node->lower, addr, &node->lower);
	*rest = sum_up(node);
	return below;
}

static struct sf_space *join(struct sf_space *low, struct sf_space *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = unshare(low);
		low->higher = join(low->higher, high);
		return sum_up(low);
	}
	high = unshare(high);
	high->lower = join(low, high->lower);
	return sum_up(high);
}

bool sf_space_map(struct sf_space **space, const struct sf_mapping *mapping)
{
	const struct sf_mapping *first = sf_space_find(*space, mapping->start);
	const struct sf_mapping *last = sf_space_find(*space, mapping->end - 1);
	struct sf_space *added = new_node(mapping), *below, *covered, *above;
	u64 start = first ? first->start : mapping->start;
	struct sf_mapping piece;
	bool code;

	if (first && first->start < mapping->start) {
		piece = *first;
		piece.end = mapping->start;
		added = join(new_node(&piece), added);
	}
	if (last && last->end > mapping->end) {
		piece = *last;
		piece.pgoff = sf_mapping_offset(last, mapping->end);
		piece.start = mapping->end;
		added = join(added, new_node(&piece));
	}
	below = split(*space, start, &covered);
	covered = split(covered, mapping->end, &above);
	code = mapping->exec || has_code(covered);
	sf_space_drop(covered);
	*space = join(join(below, added), above);
	return code;
}
