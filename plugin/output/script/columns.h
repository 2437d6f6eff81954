/* SPDX-License-Identifier: LGPL-2.1 */
/* Numbers set to the right in a column, at a fraction of printf's cost. */
#ifndef SF_SCRIPT_COLUMNS_H
#define SF_SCRIPT_COLUMNS_H

#include "base/out.h"

#define SF_COLUMN_WIDE 16

/* Fills @width bytes with @pad, or more if @digits need them, and returns their end. */
static inline char *sf_column_fill(struct sf_out *out, size_t digits, size_t width, char pad)
{
	/* No column is wider, and a fill of fixed size costs less. */
	char *start = memset(sf_out_reserve(out, 32), pad, 32);

	out->len += sf_max(digits, width);
	return start + sf_max(digits, width);
}

static inline void sf_column_decimal(struct sf_out *out, u64 value, size_t width, char pad)
{
	size_t digits = 1;
	char *end;

	for (u64 limit = 10; digits < 20 && value >= limit; limit *= 10)
		digits++;
	end = sf_column_fill(out, digits, width, pad);
	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	*--end = (char)('0' + value % 10);
	if (value >= 10)
		*--end = (char)('0' + value / 10);
}

static inline void sf_column_hex(struct sf_out *out, u64 value)
{
	char *end = sf_column_fill(out, 0, SF_COLUMN_WIDE, ' ');

	do {
		*--end = "0123456789abcdef"[value & 15];
	} while (value >>= 4);
}

static inline void sf_column_missing(struct sf_out *out, size_t width)
{
	sf_column_fill(out, 1, width, ' ')[-1] = '-';
}

#endif
