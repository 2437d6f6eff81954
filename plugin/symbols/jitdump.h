/* SPDX-License-Identifier: LGPL-2.1 */
/* A jit-PID.dump, in which a just-in-time compiler says when it put which function where. */
#ifndef SF_SYMBOLS_JITDUMP_H
#define SF_SYMBOLS_JITDUMP_H

#include "base/map.h"
#include "symbols/ranges.h"

/* A zeroed one is empty. */
struct sf_jitdump {
	struct sf_ranges functions; /* each has its name for its value */
	SF_VEC(u64) times;	    /* at which they came, by CLOCK_MONOTONIC */
	struct sf_map names;	    /* by code_index; it owns them */
	u64 offset;		    /* of the next record; 0 before the header */
	u64 last_time;		    /* of any record so far; UINT64_MAX once no more can follow */
	bool swap;
	bool untimed; /* its clock is not the samples', so all functions count as there from the
			 start */
};

/* Whether @path has the name that a compiler gives such a file, and maps to announce it. */
bool sf_jitdump_is_at(const char *path);

/* Takes the whole records that @file, all of it so far, has gained. */
void sf_jitdump_parse(struct sf_jitdump *dump, const void *file, size_t size);
void sf_jitdump_release(struct sf_jitdump *dump);

/* How many of its functions had come by @time. */
size_t sf_jitdump_count(const struct sf_jitdump *dump, u64 time);

#endif
