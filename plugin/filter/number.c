// SPDX-License-Identifier: LGPL-2.1
/* Numbers and their units, read and printed exactly: no value passes through a double. */
#include <ctype.h>

#include "filter/words.h"

#define DIGITS	   "0123456789_"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct unit {
	u64 factor;
	const char *names[4];
};

/* Largest first. Each list ends with a factor of 1, and then of 0. */
static const struct unit time_units[] = {
	{ 3600 * NSEC_PER_SEC, { "h" } },
	{ 60 * NSEC_PER_SEC, { "min" } },
	{ NSEC_PER_SEC, { "s", "sec" } },
	{ NSEC_PER_MSEC, { "ms", "msec" } },
	{ NSEC_PER_USEC, { "us", "usec", "\xc2\xb5s", "\xce\xbcs" } },
	{ 1, { "ns", "nsec" } },
	{ 0 },
};

static const struct unit size_units[] = {
	{ 1ULL << 40, { "T", "TB", "TiB" } },
	{ 1ULL << 30, { "G", "GB", "GiB" } },
	{ 1ULL << 20, { "M", "MB", "MiB" } },
	{ 1ULL << 10, { "K", "KB", "KiB" } },
	{ 1, { "", "B" } },
	{ 0 },
};

static const struct unit no_units[] = { { 1, { "" } }, { 0 } };

static const struct unit *units_of(enum sf_type type)
{
	if (type == SF_TYPE_TIME || type == SF_TYPE_DURATION)
		return time_units;
	if (type == SF_TYPE_SIZE || type == SF_TYPE_ADDRESS || type == SF_TYPE_INTEGER)
		return size_units;
	return no_units;
}

static u64 factor_of(enum sf_type type, const char *name)
{
	for (const struct unit *unit = units_of(type); unit->factor; unit++)
		for (size_t i = 0; i < ARRAY_SIZE(unit->names) && unit->names[i]; i++)
			if (!strcasecmp(name, unit->names[i]))
				return unit->factor;
	return *name ? 0 : 1;
}

static int read_whole(const char *text, const char *end, unsigned int base, u64 *value)
{
	if (text == end || end[-1] == '_')
		return -EINVAL;
	for (*value = 0; text < end; text++) {
		unsigned int digit = *text <= '9' ? *text - '0' : (*text | 0x20) - 'a' + 10;

		if (*text != '_' && digit >= base)
			return -EINVAL;
		if (*text != '_' && (__builtin_mul_overflow(*value, base, value) ||
				     __builtin_add_overflow(*value, digit, value)))
			return -ERANGE;
	}
	return 0;
}

/* From the last digit back: the result is whole only if every step divides exactly. */
static int read_fraction(const char *text, const char *end, u64 factor, u64 *value)
{
	if (text == end)
		return -EINVAL;
	for (*value = 0; end-- > text;) {
		if (*end == '_')
			continue;
		*value += (*end - '0') * factor;
		if (*value % 10)
			return -EDOM;
		*value /= 10;
	}
	return 0;
}

int sf_number_parse(enum sf_type type, const char *text, u64 *value)
{
	bool hex = !strncasecmp(text, "0x", 2);
	/* perf reads 010 as ten, but hands a tracepoint's filter to ftrace, which reads eight. */
	bool octal = type == SF_TYPE_INTEGER && *text == '0';
	const char *digits = hex ? text + 2 : text;
	const char *point = digits + strspn(digits, hex ? HEX_DIGITS : DIGITS);
	const char *unit = !hex && *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
	u64 factor = factor_of(type, unit + (*unit == ' '));
	u64 fraction = 0;
	int ret;

	if (!isdigit((unsigned char)*text) || !factor)
		return -EINVAL;
	ret = read_whole(digits, point, hex ? 16 : octal ? 8 : 10, value);
	if (ret)
		return ret;
	if (!*unit && units_of(type) == time_units &&
	    (unit != point || (type == SF_TYPE_DURATION && *value)))
		return -ENODATA;
	if (unit != point)
		ret = read_fraction(point + 1, unit, factor, &fraction);
	if (!ret && (__builtin_mul_overflow(*value, factor, value) ||
		     __builtin_add_overflow(*value, fraction, value)))
		return -ERANGE;
	return ret;
}

void sf_number_print(struct sf_out *out, enum sf_type type, u64 value)
{
	const struct unit *unit = units_of(type);

	if (type == SF_TYPE_ADDRESS && value) {
		sf_out_printf(out, "0x%llx", value);
	} else if (type == SF_TYPE_SIZE || type == SF_TYPE_DURATION) {
		while (unit->factor > 1 && (!value || value % unit->factor))
			unit++;
		sf_out_printf(out, "%llu%s", value / unit->factor, unit->names[0]);
	} else {
		sf_out_u64(out, value);
	}
}
