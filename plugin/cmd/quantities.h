/* SPDX-License-Identifier: LGPL-2.1 */
/* The numbers, sizes and times that options take. */
#ifndef SF_CMD_QUANTITIES_H
#define SF_CMD_QUANTITIES_H

#include "base/options.h"

/* Reads the whole number at the start of @text, in decimal or after 0x. */
bool sf_parse_whole(const char *text, u64 *value, const char **rest);
/* A number without a suffix counts in @plain_unit. */
int sf_parse_size(const char *option, const char *text, u64 plain_unit, u64 *bytes,
		  struct sf_error *err);

/* For rows whose "to" is a u64. Times are stored in nanoseconds. */
sf_option_fn sf_parse_count;
sf_option_fn sf_parse_bytes;
sf_option_fn sf_parse_ms;
sf_option_fn sf_parse_time;

#endif
