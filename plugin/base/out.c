// SPDX-License-Identifier: LGPL-2.1
#include "base/out.h"

#include <stdarg.h>

#include "base/file.h"
#include "utf8.h"

#define FILE_BUFFER (128 * 1024UL)

static const char hex_digits[] = "0123456789abcdef";

void sf_out_init(struct sf_out *out, int fd)
{
	*out = (struct sf_out){ .fd = fd };
}

void sf_out_release(struct sf_out *out)
{
	free(out->data);
	out->data = NULL;
	out->len = out->room = 0;
}

int sf_out_flush(struct sf_out *out)
{
	if (out->fd == SF_OUT_MEMORY)
		return 0;
	if (!out->error)
		out->error = sf_write_all(out->fd, out->data, out->len);
	out->len = 0;
	return out->error;
}

int sf_out_finish(struct sf_out *out, const char *target, struct sf_error *err)
{
	int ret = sf_out_flush(out);

	sf_out_release(out);
	return ret ? sf_fail(err, ret, "cannot write %s: %s", target, strerror(-ret)) : 0;
}

char *sf_out_take(struct sf_out *out)
{
	sf_out_char(out, '\0');
	out->len = out->room = 0;
	return sf_take(out->data);
}

void sf_out_make_room(struct sf_out *out, size_t len)
{
	size_t least = out->fd == SF_OUT_MEMORY ? 64 : FILE_BUFFER;

	sf_out_flush(out);
	out->data = sf_vec_grow(out->data, &out->room, sf_max(least, out->len + len + 1), 1);
}

void sf_out_u64(struct sf_out *out, u64 value)
{
	char digits[20], *first = digits + sizeof(digits);

	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--first = hex_digits[pair % 10];
		*--first = hex_digits[pair / 10];
	}
	*--first = hex_digits[value % 10];
	if (value >= 10)
		*--first = hex_digits[value / 10];
	sf_out_bytes(out, first, digits + sizeof(digits) - first);
}

void sf_out_s64(struct sf_out *out, s64 value)
{
	if (value < 0)
		sf_out_char(out, '-');
	sf_out_u64(out, value < 0 ? -(u64)value : (u64)value);
}

void sf_out_hex(struct sf_out *out, u64 value)
{
	size_t len = (67 - __builtin_clzll(value | 1)) / 4;
	char *digits = sf_out_reserve(out, len);

	out->len += len;
	for (; len--; value >>= 4)
		digits[len] = hex_digits[value & 15];
}

void sf_out_printf(struct sf_out *out, const char *fmt, ...)
{
	size_t room = 128;

	for (;;) {
		va_list args;
		int len;

		va_start(args, fmt);
		len = vsnprintf(sf_out_reserve(out, room), room, fmt, args);
		va_end(args);
		if (len < 0)
			return;
		if ((size_t)len < room) {
			out->len += len;
			return;
		}
		room = (size_t)len + 1;
	}
}

static void escape_byte(struct sf_out *out, const char *prefix, u8 byte)
{
	sf_out_str(out, prefix);
	sf_out_char(out, hex_digits[byte >> 4]);
	sf_out_char(out, hex_digits[byte & 15]);
}

void sf_out_text(struct sf_out *out, const char *text, size_t len)
{
	size_t clean = 0, at = 0;

	while (at < len) {
		size_t step = sf_printable_length(text + at, len - at);

		if (!step) {
			sf_out_bytes(out, text + clean, at - clean);
			escape_byte(out, "\\x", text[at]);
			clean = at + 1;
		}
		at += step ? step : 1;
	}
	sf_out_bytes(out, text + clean, at - clean);
}

/* Writes the escape for the character at @text, and returns how many bytes it stands for. */
static size_t escape_json(struct sf_out *out, const char *text, size_t len)
{
	size_t step = sf_utf8_length(text, len);

	if (!step) {
		sf_out_str(out, "\\ufffd");
		return 1;
	}
	if (*text == '"' || *text == '\\') {
		sf_out_char(out, '\\');
		sf_out_char(out, *text);
	} else {
		unsigned int code = sf_utf8_code_point(text, step);

		escape_byte(out, "\\u", code >> 8);
		escape_byte(out, "", code);
	}
	return step;
}

void sf_out_json(struct sf_out *out, const char *text, size_t len)
{
	size_t clean = 0, at = 0;

	sf_out_char(out, '"');
	while (at < len) {
		size_t step = sf_printable_length(text + at, len - at);

		if (!step || text[at] == '"' || text[at] == '\\' || text[at] == '<') {
			sf_out_bytes(out, text + clean, at - clean);
			step = escape_json(out, text + at, len - at);
			clean = at + step;
		}
		at += step;
	}
	sf_out_bytes(out, text + clean, at - clean);
	sf_out_char(out, '"');
}
