/* SPDX-License-Identifier: LGPL-2.1 */
/* Which recording a perf.data is, and whether it was made on the running system. */
#ifndef SF_PERFDATA_ORIGIN_H
#define SF_PERFDATA_ORIGIN_H

#include <sys/stat.h>

#include "perf/parse.h"

/* Hashes @len bytes into the origin's id, alike on every machine. */
void sf_perf_origin_hash(struct sf_origin *origin, const void *bytes, size_t len);
/* Likewise with a file's size and contents; of a large one, with pieces from all over it. */
void sf_perf_origin_hash_file(struct sf_origin *origin, int fd, u64 size);

/* Where the kernel's text lay, from the [kernel.kallsyms] mapping that perf synthesizes. */
struct sf_perf_anchor {
	char symbol[16]; /* empty if unknown */
	u64 address;
};

/* Fills @anchor if @record is that mapping. */
void sf_perf_origin_find_anchor(const struct sf_perf_record *record, struct sf_perf_anchor *anchor);

/* Whether it was recorded on this machine since it booted. @st is of the file or pipe. */
bool sf_perf_origin_is_this_boot(const struct sf_origin *origin,
				 const struct sf_perf_anchor *anchor, const struct stat *st);

#endif
