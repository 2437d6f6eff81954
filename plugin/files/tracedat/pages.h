/* SPDX-License-Identifier: LGPL-2.1 */
/* Packs records into each CPU's ring-buffer pages. */
#ifndef SF_TRACEDAT_PAGES_H
#define SF_TRACEDAT_PAGES_H

#include "base/cursor.h"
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

/* Whether @cpu's page has room for such a record. @len is a multiple of 4, up to the maximum. */
bool sf_dat_pages_fit(const struct sf_dat_pages *pages, u32 cpu, u64 stamp, size_t len);
/* Adds a record that fits. */
void sf_dat_pages_add(struct sf_dat_pages *pages, u32 cpu, u64 stamp, const void *bytes,
		      size_t len);
/* These pass on pages that have been begun, which makes room. */
void sf_dat_pages_close(struct sf_dat_pages *pages, u32 cpu);
void sf_dat_pages_close_all(struct sf_dat_pages *pages);

/* Appends how the pages that are begun have changed since the last call, or with @all, ever. */
void sf_dat_pages_save(struct sf_dat_pages *pages, bool all, struct sf_out *out);
/* Makes those changes, and returns false if they are damaged. */
bool sf_dat_pages_restore(struct sf_dat_pages *pages, struct sf_cursor *cur);

/* Adds one CPU to a hash of when records begin and end, which tells a file from its pieces. */
static inline u64 sf_dat_span_add(u64 span, u64 first, u64 last)
{
	return span + sf_hash_mix(sf_hash_mix(1, first), last);
}

#endif
