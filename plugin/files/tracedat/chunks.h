/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Holds each CPU's full pages, compressed, until the file can be laid out. A thread of its own
 * compresses them, since that takes as long as all the rest of writing.
 */
#ifndef SF_TRACEDAT_CHUNKS_H
#define SF_TRACEDAT_CHUNKS_H

#include "base/location.h"
#include "base/out.h"

/* Twice the size of perf's largest sample. */
#define SF_DAT_PAGE_SIZE (128 * 1024UL)

struct sf_dat_chunks;

/*
 * Pages wait in an unnamed temporary file next to @beside, which must outlive the result; or in
 * TMPDIR if that is NULL.
 */
struct sf_dat_chunks *sf_dat_chunks_new(const struct sf_location *beside, bool swap);
void sf_dat_chunks_free(struct sf_dat_chunks *chunks);

/*
 * Takes the allocated page at *@page, and leaves there a used one or NULL. Gives 0, or the negative
 * errno with which an earlier page failed.
 */
int sf_dat_chunks_add(struct sf_dat_chunks *chunks, u32 cpu, u8 **page);
/* Waits for all pages, and allows the calls below. */
int sf_dat_chunks_close(struct sf_dat_chunks *chunks);

/* Appends what a file holds for @cpu, which is sf_dat_chunks_size() bytes. */
u64 sf_dat_chunks_size(const struct sf_dat_chunks *chunks, u32 cpu);
int sf_dat_chunks_copy(const struct sf_dat_chunks *chunks, u32 cpu, struct sf_out *out);

/* Appends @bytes as a trace.dat has compressed data: both sizes, then the data. */
int sf_dat_chunks_compress(struct sf_dat_chunks *chunks, const void *bytes, size_t len,
			   struct sf_out *out);

#endif
