/* SPDX-License-Identifier: LGPL-2.1 */
/* Buffered output that is cheap enough for the path of each sample. */
#ifndef SF_BASE_OUT_H
#define SF_BASE_OUT_H

#include "base/error.h"

struct sf_out {
	char *data;
	size_t len;
	size_t room;
	int fd;	   /* SF_OUT_MEMORY: data grows, and is never written */
	int error; /* the first failed write, as a negative errno; later output is dropped */
};

#define SF_OUT_MEMORY (-1)

void sf_out_init(struct sf_out *out, int fd);
void sf_out_release(struct sf_out *out); /* does not flush, and leaves fd open */
int sf_out_flush(struct sf_out *out);	 /* returns out->error */
/* Flushes and releases. A failed write becomes an error that names @target. */
int sf_out_finish(struct sf_out *out, const char *target, struct sf_error *err);
/* Releases a memory buffer and returns its text, which the caller frees. */
char *sf_out_take(struct sf_out *out);

void sf_out_make_room(struct sf_out *out, size_t len);

/* Returns where @len bytes may be stored; the caller then adds what it used to out->len. */
static inline char *sf_out_reserve(struct sf_out *out, size_t len)
{
	if (sf_unlikely(out->room - out->len <= len))
		sf_out_make_room(out, len);
	return out->data + out->len;
}

static inline void sf_out_bytes(struct sf_out *out, const void *bytes, size_t len)
{
	memcpy(sf_out_reserve(out, len), bytes, len);
	out->len += len;
}

static inline void sf_out_char(struct sf_out *out, char c)
{
	*sf_out_reserve(out, 1) = c;
	out->len++;
}

static inline void sf_out_str(struct sf_out *out, const char *text)
{
	sf_out_bytes(out, text, strlen(text));
}

void sf_out_u64(struct sf_out *out, u64 value);
void sf_out_s64(struct sf_out *out, s64 value);
void sf_out_hex(struct sf_out *out, u64 value); /* without 0x */
void sf_out_printf(struct sf_out *out, const char *fmt, ...) sf_printf_like(2, 3);

/* For terminals and one-line formats: control characters and invalid UTF-8 become \xNN. */
void sf_out_text(struct sf_out *out, const char *text, size_t len);
/* A JSON string with its quotes, safe inside HTML too. Invalid UTF-8 becomes U+FFFD. */
void sf_out_json(struct sf_out *out, const char *text, size_t len);

static inline void sf_out_json_str(struct sf_out *out, const char *text)
{
	sf_out_json(out, text, strlen(text));
}

#endif
