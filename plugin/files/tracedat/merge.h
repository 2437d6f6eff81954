/* SPDX-License-Identifier: LGPL-2.1 */
/* Walks the ring-buffer pages of all of a file's CPUs at once, in the order of their stamps. */
#ifndef SF_TRACEDAT_MERGE_H
#define SF_TRACEDAT_MERGE_H

#include "files/tracedat/file.h"

/* One event of a ring buffer. Its data holds until the visitor returns. */
struct sf_dat_item {
	const u8 *data;
	u32 size;
	u32 cpu;
	u64 stamp;
	u64 offset;	      /* of its page or its compressed chunk, for messages */
	bool missed;	      /* the kernel lost events just before it */
	u64 missed_count;     /* or 0 if it does not say how many */
	const char *instance; /* the name of its buffer; empty for the top one */
	const char *text;     /* from sf_dat_host_read(), and not terminated; else NULL */
	u32 text_size;
};

typedef int sf_dat_visit_fn(void *context, const struct sf_dat_item *item, struct sf_error *err);

/*
 * Adds to *@done the bytes of the file that it has read. An error of @visit ends the walk. Damage
 * ends only its own CPU's data, and is returned after the others'.
 */
int sf_dat_merge(const struct sf_dat_file *file, sf_dat_visit_fn *visit, void *context, u64 *done,
		 struct sf_error *err);

/* What sf_dat_pages_span() was for the pages that @file now has, and their last stamp. */
u64 sf_dat_span(const struct sf_dat_file *file, u64 *last);

#endif
