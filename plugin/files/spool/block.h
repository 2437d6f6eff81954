/* SPDX-License-Identifier: LGPL-2.1 */
/* A block: what the streams gave in one stretch of time, in the order in which it was drained. */
#ifndef SF_FILES_SPOOL_BLOCK_H
#define SF_FILES_SPOOL_BLOCK_H

#include "files/spool/records.h"
#include "files/spool/spool.h"

/* Whole records of one stream follow. */
struct sf_piece {
	s32 source;
	s32 cpu;
	u64 len;
};

struct sf_block {
	struct sf_block *next;
	u64 number;
	u64 watermark; /* every record from before this time is in this block or an earlier one */
	u64 closed;    /* when */
	size_t len;
	size_t room;
	u64 pieces[];
};

#define sf_block_for_each(piece, block)                                          \
	for (const struct sf_piece *piece = (const void *)(block)->pieces;       \
	     (const char *)piece < (const char *)(block)->pieces + (block)->len; \
	     piece = (const void *)((const char *)(piece + 1) + piece->len))

/* An empty one, for free(). */
struct sf_block *sf_block_new(size_t room);

/* Gives 0 or a negative errno. */
int sf_block_write(const struct sf_block *block, const struct sf_spool *spool);
/* -ENOENT leaves @err alone. */
int sf_block_read(struct sf_block **block, const struct sf_spool *spool, u64 number,
		  struct sf_error *err);

#endif
