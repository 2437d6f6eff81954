/* SPDX-License-Identifier: LGPL-2.1 */
/* Unwinds the stacks of a batch of records on several threads, before they are decoded in turn. */
#ifndef SF_FILES_SPOOL_AHEAD_H
#define SF_FILES_SPOOL_AHEAD_H

#include "files/spool/order.h"

/* A zeroed one is ready. */
struct sf_ahead {
	SF_VEC(struct sf_unwound) results;
	SF_VEC(struct sf_ahead_share *) shares;
};

void sf_ahead_release(struct sf_ahead *ahead);

/*
 * Returns a result for each of @records, which holds until the next call; or NULL if they have too
 * few stacks, or there is no CPU to spare.
 */
const struct sf_unwound *sf_ahead_unwind(struct sf_ahead *ahead, const struct sf_decoder *decoder,
					 const struct sf_ordered *records, size_t count, u64 wants);

#endif
