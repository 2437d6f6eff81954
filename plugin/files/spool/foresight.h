/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A span's record comes at its end, and decides on the records before it. The recorder holds the
 * watermark back while a span is open, so its record is always in a block before those are due.
 * This finds it there, and gives it out early, at the span's start.
 */
#ifndef SF_FILES_SPOOL_FORESIGHT_H
#define SF_FILES_SPOOL_FORESIGHT_H

#include "base/heap.h"
#include "files/spool/block.h"
#include "files/spool/decode.h"

/* A zeroed one is empty. */
struct sf_foresight {
	struct sf_sink sink;
	struct sf_heap spans; /* of struct sf_record, by start */
};

/* A damaged record is passed over; the replay will come to it. */
void sf_foresight_add(struct sf_foresight *foresight, struct sf_decoder *decoder,
		      const struct sf_block *block);
void sf_foresight_release(struct sf_foresight *foresight);

/* The next span that has started by @time, for the caller to free; or NULL. */
static inline struct sf_record *sf_foresight_take(struct sf_foresight *foresight, u64 time)
{
	struct sf_record *span;

	if (!foresight->spans.count || foresight->spans.at[0].time > time)
		return NULL;
	span = foresight->spans.at[0].stream;
	sf_heap_pop(&foresight->spans);
	return span;
}

#endif
