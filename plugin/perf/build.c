// SPDX-License-Identifier: LGPL-2.1
#include "perf/build.h"

#include <limits.h>

void sf_perf_build(struct sf_out *out, struct perf_event_header header, const void *body,
		   size_t body_len, const char *name, size_t trailer)
{
	size_t name_len = strnlen(name, PATH_MAX - 1);
	char *record;

	header.size = sizeof(header) + body_len + sf_round_up(name_len + 1, sizeof(u64)) + trailer;
	record = memset(sf_out_reserve(out, header.size), 0, header.size);
	memcpy(mempcpy(mempcpy(record, &header, sizeof(header)), body, body_len), name, name_len);
	out->len += header.size;
}
