/* SPDX-License-Identifier: LGPL-2.1 */
/* From blocks, in memory or in a spool, to records in time order. */
#ifndef SF_FILES_SPOOL_REPLAY_H
#define SF_FILES_SPOOL_REPLAY_H

#include "files/spool/ahead.h"
#include "files/spool/aux-replay.h"
#include "files/spool/foresight.h"

/* How far a replay has come. Given the blocks from @first on, another can get to the same place. */
struct sf_position {
	u64 first;
	u64 block;
	u64 records; /* taken since that block was added */
};

/* Whoever embeds it sets the first four members, and zeroes the rest. It must not move. */
struct sf_replay {
	struct sf_sink *sink;
	/* Called between two records, when the next is from @alarm or later. May be NULL. */
	int (*wake)(struct sf_replay *replay, u64 time, struct sf_error *err);
	/* Takes the notes of SF_SOURCE_CONTROL. If NULL, snapshots and switches are passed over. */
	int (*control)(struct sf_replay *replay, const struct sf_note *note, struct sf_error *err);
	bool saves; /* sf_replay_save() will be called */

	u64 alarm;
	bool behind; /* so more threads would help */
	u32 size;    /* of the record in hand, without its copy of the user stack */
	struct sf_position position;
	struct sf_source source; /* it cannot be read or destroyed by itself */
	struct sf_decoder decoder;
	struct sf_aux_replay aux;
	struct sf_order order;
	struct sf_ahead ahead;
	struct sf_foresight foresight;
	struct sf_ordered *batch;
	struct sf_position resume; /* the records before it are passed over */
	struct sf_out side_band;   /* since the last save */
};

/* @spool may be NULL. Release the replay after a failure too. */
int sf_replay_open(struct sf_replay *replay, const struct sf_out *manifest,
		   const struct sf_spool *spool, const struct sf_machine_options *options,
		   struct sf_error *err);
void sf_replay_release(struct sf_replay *replay);

/* Passes on all that is due with @block, which must last until position.first is past it. */
int sf_replay_block(struct sf_replay *replay, const struct sf_block *block, struct sf_error *err);
/*
 * Does that for the blocks in @spool, and ends the replay. -EBADMSG comes after all that is whole.
 */
int sf_replay_spool(struct sf_replay *replay, const struct sf_spool *spool, struct sf_error *err);

/* For checkpoints: the position, the recording's start and end, and the machine. */
void sf_replay_save(struct sf_replay *replay, bool all, struct sf_out *out);
bool sf_replay_restore(struct sf_replay *replay, struct sf_cursor *cur);

#endif
