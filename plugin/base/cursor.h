/* SPDX-License-Identifier: LGPL-2.1 */
/* The one way to read bytes that come from outside. */
#ifndef SF_BASE_CURSOR_H
#define SF_BASE_CURSOR_H

#include <byteswap.h>

#include "base/error.h"

/* A read past the end gives zeros and is remembered, so a parser checks once, at its end. */
struct sf_cursor {
	const u8 *data;
	size_t size;
	size_t pos;
	u64 origin; /* the offset of data in its file, for messages */
	bool swap;  /* the bytes are in the other byte order */
	bool overrun;
};

static inline struct sf_cursor sf_cursor_over(const void *data, size_t size, u64 origin, bool swap)
{
	return (struct sf_cursor){ .data = data, .size = size, .origin = origin, .swap = swap };
}

static inline size_t sf_cursor_left(const struct sf_cursor *cur)
{
	return cur->size - cur->pos;
}

/* Steps over @len bytes and returns them, or NULL if there are fewer. */
static inline const void *sf_cursor_bytes(struct sf_cursor *cur, u64 len)
{
	if (sf_unlikely(len > sf_cursor_left(cur))) {
		cur->overrun = true;
		cur->size = cur->pos;
		return NULL;
	}
	cur->pos += len;
	return cur->data + cur->pos - len;
}

/* Likewise for @count elements of @size bytes, safe from overflow. */
static inline const void *sf_cursor_array(struct sf_cursor *cur, u64 count, u64 size)
{
	u64 len;

	return sf_cursor_bytes(cur, __builtin_mul_overflow(count, size, &len) ? ~0ULL : len);
}

static inline void sf_cursor_copy(struct sf_cursor *cur, void *to, size_t len)
{
	const void *bytes = sf_cursor_bytes(cur, len);

	if (bytes)
		memcpy(to, bytes, len);
	else
		memset(to, 0, len);
}

static inline u8 sf_cursor_u8(struct sf_cursor *cur)
{
	const u8 *byte = sf_cursor_bytes(cur, 1);

	return byte ? *byte : 0;
}

#define SF_CURSOR_READER(bits)                                         \
	static inline u##bits sf_cursor_u##bits(struct sf_cursor *cur) \
	{                                                              \
		u##bits value;                                         \
                                                                       \
		sf_cursor_copy(cur, &value, sizeof(value));            \
		return cur->swap ? bswap_##bits(value) : value;        \
	}

SF_CURSOR_READER(16)
SF_CURSOR_READER(32)
SF_CURSOR_READER(64)

/* Steps over a string and its terminator. Without one, that is an overrun and gives "". */
static inline const char *sf_cursor_string(struct sf_cursor *cur)
{
	size_t left = sf_cursor_left(cur);
	size_t len = left ? strnlen((const char *)cur->data + cur->pos, left) : 0;
	const char *text = sf_cursor_bytes(cur, len + 1);

	return text ? text : "";
}

/* Steps over @len bytes and returns a cursor over just those. */
static inline struct sf_cursor sf_cursor_slice(struct sf_cursor *cur, u64 len)
{
	u64 origin = cur->origin + cur->pos;
	const void *bytes = sf_cursor_bytes(cur, len);
	struct sf_cursor slice = sf_cursor_over(bytes, bytes ? len : 0, origin, cur->swap);

	slice.overrun = cur->overrun;
	return slice;
}

static inline int sf_cursor_check(const struct sf_cursor *cur, const char *what,
				  struct sf_error *err)
{
	if (sf_unlikely(cur->overrun))
		return sf_fail(err, -EBADMSG, "%s is cut short at offset %llu", what,
			       cur->origin + cur->pos);
	return 0;
}

#endif
