// SPDX-License-Identifier: LGPL-2.1
#include "cmd/quantities.h"

#include <ctype.h>

#define MAX_MS 1e12

bool sf_parse_whole(const char *text, u64 *value, const char **rest)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	*rest = end;
	return isdigit((u8)*text) && !errno;
}

int sf_parse_count(const struct sf_option_arg *arg, struct sf_error *err)
{
	u64 *value = arg->to;
	const char *rest;

	if (!sf_parse_whole(arg->text, value, &rest) || *rest || !*value)
		return sf_fail_usage(err, "%s needs a whole number above 0, not '%s'", arg->name,
				     arg->text);
	return 0;
}

int sf_parse_ms(const struct sf_option_arg *arg, struct sf_error *err)
{
	char *rest;
	double ms = strtod(arg->text, &rest);
	u64 *ns = arg->to;

	if (!isdigit((u8)*arg->text) || *rest || ms > MAX_MS)
		return sf_fail_usage(err, "%s needs a number of milliseconds, not '%s'", arg->name,
				     arg->text);
	*ns = (u64)(ms * NSEC_PER_MSEC);
	return 0;
}

int sf_parse_size(const char *option, const char *text, u64 plain_unit, u64 *bytes,
		  struct sf_error *err)
{
	static const char suffixes[] = "BKMG";
	const char *rest, *suffix;
	bool valid = sf_parse_whole(text, bytes, &rest) && *bytes;
	u64 unit = plain_unit;

	if (valid && *rest) {
		suffix = strchr(suffixes, toupper((u8)*rest));
		valid = suffix && !rest[1];
		unit = valid ? 1ULL << 10 * (suffix - suffixes) : 0;
	}
	if (!valid || __builtin_mul_overflow(*bytes, unit, bytes))
		return sf_fail_usage(err, "%s needs a size such as 512K, 16M or 1G, not '%s'",
				     option, text);
	return 0;
}

int sf_parse_bytes(const struct sf_option_arg *arg, struct sf_error *err)
{
	return sf_parse_size(arg->name, arg->text, 1, arg->to, err);
}

int sf_parse_time(const struct sf_option_arg *arg, struct sf_error *err)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = { { "us", 1e-3 }, { "ms", 1 },     { "s", 1e3 },
		      { "m", 60e3 },  { "h", 3600e3 }, { "d", 86400e3 } };
	char *rest;
	double number = strtod(arg->text, &rest);
	u64 *ns = arg->to;

	for (size_t i = 0; isdigit((u8)*arg->text) && i < ARRAY_SIZE(units); i++) {
		if ((!strcmp(rest, units[i].name) || (!*rest && number == 0)) &&
		    number * units[i].ms <= MAX_MS) {
			*ns = (u64)(number * units[i].ms * NSEC_PER_MSEC);
			return 0;
		}
	}
	return sf_fail_usage(err, "%s needs a time such as 500ms, 30s, 10m, 1h or 1d, not '%s'",
			     arg->name, arg->text);
}
