// SPDX-License-Identifier: LGPL-2.1
#include "symbols/go.h"

#include "base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The words that follow the magic number and four bytes, of which the last is their size. */
enum {
	NR_FUNCTIONS,
	NR_FILES,
	TEXT_START,
	/* The rest are offsets of parts. */
	NAMES,
	UNITS,
	FILES,
	LINES,
	FUNCTIONS,
	HEADER_WORDS,
};

static bool is_magic(u32 number)
{
	return number == MAGIC_1_18 || number == MAGIC_1_20;
}

static struct sf_cursor from_offset(struct sf_cursor cur, u64 offset)
{
	cur.pos = 0;
	sf_cursor_bytes(&cur, offset);
	return sf_cursor_slice(&cur, sf_cursor_left(&cur));
}

/* So that a name needs no search for its end, the part is cut after its last zero. */
static struct sf_cursor names_of(struct sf_cursor whole, u64 offset)
{
	struct sf_cursor names = from_offset(whole, offset);
	const u8 *last = names.size ? memrchr(names.data, 0, names.size) : NULL;

	names.size = last ? last + 1 - names.data : 0;
	return names;
}

void sf_go_add_symbols(struct sf_symtab *table, const void *bytes, size_t size, u64 text)
{
	struct sf_cursor cur = sf_cursor_over(bytes, size, 0, false), names, functions;
	u32 magic = sf_cursor_u32(&cur), start;
	u64 header[HEADER_WORDS];
	bool wide;

	cur.swap = !is_magic(magic);
	sf_cursor_bytes(&cur, 3);
	wide = sf_cursor_u8(&cur) == sizeof(u64);
	for (size_t i = 0; i < HEADER_WORDS; i++)
		header[i] = wide ? sf_cursor_u64(&cur) : sf_cursor_u32(&cur);
	if (cur.overrun || (cur.swap && !is_magic(bswap_32(magic))))
		return;
	text = header[TEXT_START] ?: text;
	names = names_of(cur, header[NAMES]);
	functions = from_offset(cur, header[FUNCTIONS]);
	/* A function's start and the offset of its description take turns, and the last start is an
	 * end. */
	start = sf_cursor_u32(&functions);
	for (u32 i = 0; i < header[NR_FUNCTIONS]; i++) {
		struct sf_cursor about = from_offset(functions, sf_cursor_u32(&functions));
		u32 end = sf_cursor_u32(&functions), name;

		sf_cursor_u32(&about); /* its start again */
		name = sf_cursor_u32(&about);
		if (functions.overrun || about.overrun || name >= names.size || end < start)
			return;
		*sf_vec_add(&table->symbols) = (struct sf_symbol){
			.start = text + start,
			.end = text + end,
			.text = (const char *)names.data + name,
			.order = i,
			.binding = STB_GLOBAL,
			.type = STT_FUNC,
			.sized = true,
		};
		start = end;
	}
}
