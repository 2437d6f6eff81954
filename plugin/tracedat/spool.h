/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Holds each CPU's full pages, compressed, until the file can be laid out. A thread of its own
 * compresses them, since that takes as long as all the rest of writing.
 */
#ifndef SF_TRACEDAT_SPOOL_H
#define SF_TRACEDAT_SPOOL_H

#include "core/location.h"
#include "core/out.h"

/* Twice the size of perf's largest sample. */
#define SF_DAT_PAGE_SIZE (128 * 1024UL)

struct sf_dat_spool;

/* The spool has no name. It lies beside @beside, which must outlive it, or in TMPDIR for NULL. */
struct sf_dat_spool *sf_dat_spool_new(const struct sf_location *beside, bool swap);
void sf_dat_spool_free(struct sf_dat_spool *spool);

/*
 * Takes the allocated page at *@page, and leaves there a used one or NULL. Gives 0, or the negative
 * errno with which an earlier page failed.
 */
int sf_dat_spool_add(struct sf_dat_spool *spool, u32 cpu, u8 **page);
/* Waits for all pages, and allows the calls below. */
int sf_dat_spool_close(struct sf_dat_spool *spool);

/* Appends what a file holds for @cpu, which is sf_dat_spool_size() bytes. */
u64 sf_dat_spool_size(const struct sf_dat_spool *spool, u32 cpu);
int sf_dat_spool_copy(const struct sf_dat_spool *spool, u32 cpu, struct sf_out *out);

/* Appends @bytes as a trace.dat has compressed data: both sizes, then the data. */
int sf_dat_spool_compress(struct sf_dat_spool *spool, const void *bytes, size_t len,
			  struct sf_out *out);

#endif
