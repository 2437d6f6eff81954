// SPDX-License-Identifier: LGPL-2.1
#include "symbols/jitdump.h"

#include <fnmatch.h>

#include "base/cursor.h"
#include "base/search.h"

#define MAGIC	       0x4A695444
#define HEADER_SIZE    40
#define PREFIX_SIZE    16
#define ARCH_TIMESTAMP 1

enum {
	JIT_CODE_LOAD = 0,
	JIT_CODE_MOVE = 1,
	JIT_CODE_CLOSE = 3,
};

bool sf_jitdump_is_at(const char *path)
{
	const char *name = basename(path);

	return name[0] == 'j' && !fnmatch("jit-*.dump", name, 0);
}

static void add_function(struct sf_jitdump *dump, u64 start, u64 size, const char *name)
{
	if (!name || start + size <= start)
		return;
	sf_ranges_add(&dump->functions, start, start + size, name);
	*sf_vec_add(&dump->times) = dump->untimed ? 0 : dump->last_time;
}

static void take_load(struct sf_jitdump *dump, struct sf_cursor *cur)
{
	u64 start = sf_cursor_u64(cur), size = sf_cursor_u64(cur), index = sf_cursor_u64(cur);
	const char *text = sf_cursor_string(cur);
	char *name = *text ? sf_strdup(text) : NULL;

	/* An index should be unique. If it is not, the name needs a key that no move asks for. */
	if (name)
		sf_map_add(&dump->names, sf_map_get(&dump->names, index) ? (uintptr_t)name : index,
			   name);
	add_function(dump, start, size, name);
}

static void take_move(struct sf_jitdump *dump, struct sf_cursor *cur)
{
	u64 from = sf_cursor_u64(cur), to = sf_cursor_u64(cur), size = sf_cursor_u64(cur);
	const char *name = sf_map_get(&dump->names, sf_cursor_u64(cur));

	if (!cur->overrun && from != to)
		add_function(dump, to, size, name);
}

/* False if the record is not all there yet. */
static bool take_record(struct sf_jitdump *dump, struct sf_cursor *file)
{
	u32 id = sf_cursor_u32(file), size = sf_cursor_u32(file);
	u64 time = sf_cursor_u64(file);
	struct sf_cursor cur = sf_cursor_slice(file, (u64)size - PREFIX_SIZE);

	if (file->overrun)
		return false;
	dump->last_time = id == JIT_CODE_CLOSE ? UINT64_MAX : sf_max(dump->last_time, time);
	sf_cursor_bytes(&cur, 2 * sizeof(u32) + sizeof(u64)); /* pid, tid and vma */
	if (id == JIT_CODE_LOAD)
		take_load(dump, &cur);
	else if (id == JIT_CODE_MOVE)
		take_move(dump, &cur);
	return true;
}

static void take_header(struct sf_jitdump *dump, struct sf_cursor cur)
{
	u32 magic = sf_cursor_u32(&cur), size;

	dump->swap = cur.swap = magic != MAGIC;
	sf_cursor_u32(&cur); /* the version */
	size = sf_cursor_u32(&cur);
	sf_cursor_bytes(&cur, 3 * sizeof(u32) + sizeof(u64)); /* machine, padding, pid and time */
	dump->untimed |= sf_cursor_u64(&cur) & ARCH_TIMESTAMP;
	if (!cur.overrun && size >= HEADER_SIZE && (magic == MAGIC || bswap_32(magic) == MAGIC))
		dump->offset = size;
}

void sf_jitdump_parse(struct sf_jitdump *dump, const void *file, size_t size)
{
	struct sf_cursor cur = sf_cursor_over(file, size, 0, false);

	if (!dump->offset)
		take_header(dump, cur);
	cur.swap = dump->swap;
	sf_cursor_bytes(&cur, dump->offset);
	while (dump->offset && take_record(dump, &cur))
		dump->offset = cur.pos;
}

void sf_jitdump_release(struct sf_jitdump *dump)
{
	sf_ranges_release(&dump->functions);
	sf_map_release(&dump->names, free);
	free(dump->times.at);
}

size_t sf_jitdump_count(const struct sf_jitdump *dump, u64 time)
{
	return sf_search_first(i, dump->times.count, dump->times.at[i] > time);
}
