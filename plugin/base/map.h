/* SPDX-License-Identifier: LGPL-2.1 */
/* A hash table of pointers. It owns none of them, and a zeroed one is empty. */
#ifndef SF_BASE_MAP_H
#define SF_BASE_MAP_H

#include "base/util.h"

struct sf_map_slot {
	u64 key;
	void *value; /* NULL in a free slot */
};

struct sf_map {
	struct sf_map_slot *slots;
	size_t mask;
	size_t count;
};

/* Tells whether @value is the one that @wanted describes, among values with one key. */
typedef bool sf_map_match_fn(const void *value, const void *wanted);

static inline u64 sf_hash_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

u64 sf_hash_bytes(const void *bytes, size_t len);

/* For a key that is a hash of something larger. Without @match, any value with @key will do. */
static inline void *sf_map_find(const struct sf_map *map, u64 key, sf_map_match_fn *match,
				const void *wanted)
{
	if (!map->slots)
		return NULL;
	for (size_t i = sf_hash_mix(0, key);; i++) {
		const struct sf_map_slot *slot = &map->slots[i & map->mask];

		if (!slot->value || (slot->key == key && (!match || match(slot->value, wanted))))
			return slot->value;
	}
}

static inline void *sf_map_get(const struct sf_map *map, u64 key)
{
	return sf_map_find(map, key, NULL, NULL);
}

/* Adds @value, which is not NULL, beside any other with @key. */
void sf_map_add(struct sf_map *map, u64 key, void *value);
/* Removes one value with @key and returns it, or NULL. */
void *sf_map_remove(struct sf_map *map, u64 key);
/* Empties the table, and passes each value to @destroy unless that is NULL. */
void sf_map_release(struct sf_map *map, void (*destroy)(void *));

#define sf_map_for_each(slot, map)                                                                \
	for (struct sf_map_slot *slot = (map)->slots; slot && slot <= (map)->slots + (map)->mask; \
	     slot++)                                                                              \
		if (slot->value)

#endif
