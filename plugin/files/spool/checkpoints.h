/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A journal of checkpoints. The first holds the worker's whole state, and each later one what has
 * changed. When they have grown too long, a new journal takes their place.
 */
#ifndef SF_FILES_SPOOL_CHECKPOINTS_H
#define SF_FILES_SPOOL_CHECKPOINTS_H

#include "base/cursor.h"
#include "files/spool/spool.h"

struct sf_checkpoints {
	const struct sf_spool *spool;
	struct sf_journal journal; /* its fd is -1 before the first */
	u64 first_size;
	struct sf_out state;
	struct sf_out packed;
	void *zstd;
};

/* Appends to @out the state, or unless @all, how it has changed since the last call. */
typedef void sf_save_fn(void *context, bool all, struct sf_out *out);
/* Takes that in. Returns false if it is damaged. */
typedef bool sf_restore_fn(void *context, struct sf_cursor *cur);

void sf_checkpoints_init(struct sf_checkpoints *checkpoints, const struct sf_spool *spool);
/* Accepts a zeroed one. */
void sf_checkpoints_release(struct sf_checkpoints *checkpoints);

/* Whether the journal is long for a state whose whole has about @records records. */
bool sf_checkpoints_are_long(const struct sf_checkpoints *checkpoints, size_t records);
/* With @all it starts a new journal. */
int sf_checkpoints_add(struct sf_checkpoints *checkpoints, bool all, sf_save_fn *save,
		       void *context, struct sf_error *err);

/* Passes @restore each checkpoint, up to one that was not written to its end. */
int sf_checkpoints_read(const struct sf_spool *spool, sf_restore_fn *restore, void *context,
			struct sf_error *err);

#endif
