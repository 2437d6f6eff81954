/* SPDX-License-Identifier: LGPL-2.1 */
/* Packs records into each CPU's ring-buffer pages. */
#ifndef SF_TRACEDAT_PAGES_H
#define SF_TRACEDAT_PAGES_H

#include "base/map.h"
#include "files/tracedat/chunks.h"

#define SF_DAT_RECORD_MAX (SF_DAT_PAGE_SIZE - 64)

struct sf_dat_pages;

/* Full pages go to @chunks, which must outlive these. */
struct sf_dat_pages *sf_dat_pages_new(struct sf_dat_chunks *chunks, bool big_endian,
				      unsigned int long_size);
void sf_dat_pages_free(struct sf_dat_pages *pages);

/* The last time stamp on @cpu, below which the next must not be. */
u64 sf_dat_pages_time(const struct sf_dat_pages *pages, u32 cpu);

/* These return 0 or a negative errno. @len is a multiple of 4, up to SF_DAT_RECORD_MAX. */
int sf_dat_pages_add(struct sf_dat_pages *pages, u32 cpu, u64 stamp, const void *bytes, size_t len);
/* Ends the adding, and closes the chunks. */
int sf_dat_pages_close(struct sf_dat_pages *pages);

/* One more than the highest CPU that has a record. */
u32 sf_dat_pages_cpus(const struct sf_dat_pages *pages);

/* A hash of when each CPU's records begin and end, which tells a file from its pieces. */
u64 sf_dat_pages_span(const struct sf_dat_pages *pages);

static inline u64 sf_dat_span_add(u64 span, u64 first, u64 last)
{
	return span + sf_hash_mix(sf_hash_mix(1, first), last);
}

#endif
