// SPDX-License-Identifier: LGPL-2.1
#include "base/map.h"

u64 sf_hash_bytes(const void *bytes, size_t len)
{
	const char *at = bytes;
	u64 hash = len, word;

	for (; len >= sizeof(word); len -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = sf_hash_mix(hash, word);
	}
	for (word = 0; len; len--)
		word = word << 8 | (u8)*at++;
	return sf_hash_mix(hash, word);
}

static void place(struct sf_map *map, struct sf_map_slot slot)
{
	size_t i = sf_hash_mix(0, slot.key);

	while (map->slots[i & map->mask].value)
		i++;
	map->slots[i & map->mask] = slot;
}

static void grow(struct sf_map *map)
{
	struct sf_map old = *map;

	map->mask = old.slots ? old.mask * 2 + 1 : 15;
	map->slots = sf_alloc(map->mask + 1, sizeof(*map->slots));
	sf_map_for_each(slot, &old)
		place(map, *slot);
	free(old.slots);
}

void sf_map_add(struct sf_map *map, u64 key, void *value)
{
	if (!map->slots || map->count > map->mask / 2)
		grow(map);
	place(map, (struct sf_map_slot){ key, value });
	map->count++;
}

void *sf_map_remove(struct sf_map *map, u64 key)
{
	void *value = sf_map_get(map, key);
	size_t i = sf_hash_mix(0, key);

	if (!value)
		return NULL;
	while (map->slots[i & map->mask].key != key)
		i++;
	map->slots[i & map->mask].value = NULL;
	map->count--;
	/* The hole must not cut off the entries that were pushed past it. */
	while (map->slots[++i & map->mask].value) {
		struct sf_map_slot moved = map->slots[i & map->mask];

		map->slots[i & map->mask].value = NULL;
		place(map, moved);
	}
	return value;
}

void sf_map_release(struct sf_map *map, void (*destroy)(void *))
{
	if (destroy)
		sf_map_for_each(slot, map)
			destroy(slot->value);
	free(map->slots);
	*map = (struct sf_map){ 0 };
}
