// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/checkpoints.h"

#include <zstd.h>

#define ZSTD_LEVEL (-1)
#define LEAST_LONG (256 * 1024UL)
/* Twice what a task or a mapping takes, compressed. */
#define RECORD_COST 32

void sf_checkpoints_init(struct sf_checkpoints *checkpoints, const struct sf_spool *spool)
{
	*checkpoints = (struct sf_checkpoints){ spool, { .fd = -1 }, .zstd = ZSTD_createCCtx() };
	sf_out_init(&checkpoints->state, SF_OUT_MEMORY);
	sf_out_init(&checkpoints->packed, SF_OUT_MEMORY);
}

void sf_checkpoints_release(struct sf_checkpoints *checkpoints)
{
	if (checkpoints->spool)
		close_on_exit(&checkpoints->journal.fd);
	sf_out_release(&checkpoints->state);
	sf_out_release(&checkpoints->packed);
	ZSTD_freeCCtx(checkpoints->zstd);
}

bool sf_checkpoints_are_long(const struct sf_checkpoints *checkpoints, size_t records)
{
	return checkpoints->journal.size >
	       LEAST_LONG + 2 * checkpoints->first_size + (u64)records * RECORD_COST;
}

static int append(struct sf_checkpoints *checkpoints, struct sf_journal *journal, bool all,
		  sf_save_fn *save, void *context)
{
	struct sf_out *state = &checkpoints->state;
	size_t room, size;
	char *packed;

	if (!checkpoints->zstd)
		return -ENOMEM;
	state->len = 0;
	save(context, all, state);
	room = ZSTD_compressBound(state->len);
	packed = sf_out_reserve(&checkpoints->packed, room);
	size = ZSTD_compressCCtx(checkpoints->zstd, packed, room, state->data, state->len,
				 ZSTD_LEVEL);
	return ZSTD_isError(size) ?
		       -ENOMEM :
		       sf_journal_append(journal, (struct sf_entry){ 0 }, packed, size);
}

static int start_over(struct sf_checkpoints *checkpoints, bool all, sf_save_fn *save, void *context)
{
	int dir = checkpoints->spool->dir;
	struct sf_journal fresh = { sf_spool_create_file(checkpoints->spool, SF_NEW_CHECKPOINTS) };
	int ret = fresh.fd < 0 ? fresh.fd : append(checkpoints, &fresh, all, save, context);

	if (!ret && renameat(dir, SF_NEW_CHECKPOINTS, dir, SF_CHECKPOINTS))
		ret = -errno;
	if (ret) {
		close_on_exit(&fresh.fd);
		unlinkat(dir, SF_NEW_CHECKPOINTS, 0);
		return ret;
	}
	close_on_exit(&checkpoints->journal.fd);
	checkpoints->journal = fresh;
	checkpoints->first_size = fresh.size;
	return 0;
}

int sf_checkpoints_add(struct sf_checkpoints *checkpoints, bool all, sf_save_fn *save,
		       void *context, struct sf_error *err)
{
	int ret;

	if (all || checkpoints->journal.fd < 0)
		ret = start_over(checkpoints, all, save, context);
	else
		ret = append(checkpoints, &checkpoints->journal, false, save, context);
	/* A limit on the size of files need not end the recording. */
	if (ret == -EFBIG && !all)
		ret = start_over(checkpoints, true, save, context);
	return ret ? sf_spool_fail(checkpoints->spool, ret, err) : 0;
}

int sf_checkpoints_read(const struct sf_spool *spool, sf_restore_fn *restore, void *context,
			struct sf_error *err)
{
	struct sf_out packed = { .fd = SF_OUT_MEMORY }, state = { .fd = SF_OUT_MEMORY };
	struct sf_journal journal;
	struct sf_entry entry;
	int ret = sf_spool_open_journal(spool, SF_CHECKPOINTS, &journal, err);
	u64 at = 0;

	while (!ret && !sf_journal_next(&journal, &at, &entry, &packed)) {
		struct sf_cursor cur;

		ret = sf_unpack(packed.data, packed.len, &state);
		cur = sf_cursor_over(state.data, state.len, 0, false);
		if (ret || !restore(context, &cur))
			ret = -EINVAL;
	}
	/* The first is written before the file gets its name. */
	if (ret == -EINVAL || (!ret && !at))
		ret = sf_fail(err, -EINVAL,
			      "%s/" SF_CHECKPOINTS
			      " is damaged, and nothing can be read without it",
			      spool->at.path);
	close_on_exit(&journal.fd);
	sf_out_release(&packed);
	sf_out_release(&state);
	return ret == -ENOENT ? 0 : ret;
}
