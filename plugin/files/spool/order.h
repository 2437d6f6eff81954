/* SPDX-License-Identifier: LGPL-2.1 */
/* Merges the streams of successive blocks by time. */
#ifndef SF_FILES_SPOOL_ORDER_H
#define SF_FILES_SPOOL_ORDER_H

#include "base/heap.h"
#include "files/spool/block.h"
#include "files/spool/decode.h"

/* A record, in the block that brought it. */
struct sf_ordered {
	const struct perf_event_header *record;
	struct sf_feed *feed;
	u64 time;	   /* 0 if it has none */
	const void *piece; /* the first record of the same piece */
};

/* The same blocks always give the same order. @decoder must be set, and the rest zeroed. */
struct sf_order {
	const struct sf_decoder *decoder;
	struct sf_map queues; /* by source and CPU */
	struct sf_heap heap;  /* those that are not empty */
	u64 watermark;
};

void sf_order_release(struct sf_order *order);

void sf_order_add(struct sf_order *order, const struct sf_block *block);
/* Takes up to @max records from before the watermark, and returns how many there were. */
size_t sf_order_take(struct sf_order *order, struct sf_ordered *records, size_t max);
/* The number of the first block that has records left, or else @otherwise. */
u64 sf_order_first_block(const struct sf_order *order, u64 otherwise);

#endif
