/* SPDX-License-Identifier: LGPL-2.1 */
/* What is safe to show of a name that a traced program chose. */
#ifndef SF_UTF8_H
#define SF_UTF8_H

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

/* Likewise, but 0 for the C0 and C1 control characters too, which terminals obey. */
static inline size_t sf_printable_length(const char *text, size_t len)
{
	const unsigned char *byte = (const unsigned char *)text;
	size_t need = sf_utf8_length(text, len);

	if (byte[0] < 0x20 || byte[0] == 0x7f || (need == 2 && byte[0] == 0xc2 && byte[1] < 0xa0))
		return 0;
	return need;
}

#endif
