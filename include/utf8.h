/* SPDX-License-Identifier: LGPL-2.1 */
/* What is safe to show of a name that a traced program chose. */
#ifndef SF_UTF8_H
#define SF_UTF8_H

#include <stdbool.h>
#include <stddef.h>

/* The length of the valid UTF-8 character that starts the @len bytes at @text, or 0. */
static inline size_t sf_utf8_length(const char *text, size_t len)
{
	const unsigned char *byte = (const unsigned char *)text;
	size_t need = byte[0] < 0x80 ? 1 : byte[0] < 0xe0 ? 2 : byte[0] < 0xf0 ? 3 : 4;

	if (need == 1)
		return 1;
	if (byte[0] < 0xc2 || byte[0] > 0xf4 || need > len)
		return 0;
	for (size_t i = 1; i < need; i++)
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
	/* Overlong forms, surrogates, and code points past U+10FFFF. */
	if ((byte[0] == 0xe0 && byte[1] < 0xa0) || (byte[0] == 0xed && byte[1] > 0x9f) ||
	    (byte[0] == 0xf0 && byte[1] < 0x90) || (byte[0] == 0xf4 && byte[1] > 0x8f))
		return 0;
	return need;
}

/* The code point of the valid character of @len bytes at @text. */
static inline unsigned int sf_utf8_code_point(const char *text, size_t len)
{
	const unsigned char *byte = (const unsigned char *)text;
	unsigned int code = len == 1 ? byte[0] : byte[0] & 0x7f >> len;

	for (size_t i = 1; i < len; i++)
		code = code << 6 | (byte[i] & 0x3f);
	return code;
}

/* Unicode's categories C0 and C1, which terminals obey. */
static inline bool sf_is_control(unsigned int code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/*
 * Unicode's Bidi_Control characters, which reorder the text around them, and the line and
 * paragraph separators, U+2028 and U+2029.
 */
static inline bool sf_is_layout_control(unsigned int code)
{
	return code == 0x061c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* As sf_utf8_length(), but 0 for both kinds of control character too. */
static inline size_t sf_printable_length(const char *text, size_t len)
{
	size_t need = sf_utf8_length(text, len);
	unsigned int code;

	if (need == 1)
		return !sf_is_control((unsigned char)*text);
	code = need ? sf_utf8_code_point(text, need) : 0;
	return sf_is_control(code) || sf_is_layout_control(code) ? 0 : need;
}

#endif
