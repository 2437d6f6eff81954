// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/replay.h"

#include <fcntl.h>

#include "symbols/side-band.h"

/* The first is small enough to stay in the cache, and the second worth sharing between threads. */
#define BATCH	    64
#define LARGE_BATCH 4096

/* What a record with a copy of its stack counts as: about that of one with a callchain. */
#define UNWOUND_SIZE 256U

/* Side-band records follow. */
struct saved {
	struct sf_position position;
	u64 start;
	u64 end;
	u64 len;
};

int sf_replay_open(struct sf_replay *replay, const struct sf_out *manifest,
		   const struct sf_spool *spool, const struct sf_machine_options *options,
		   struct sf_error *err)
{
	int ret = sf_decoder_open(&replay->decoder, &replay->source, manifest, *options, err);

	replay->alarm = UINT64_MAX;
	replay->order.decoder = &replay->decoder;
	replay->batch = sf_realloc(NULL, LARGE_BATCH, sizeof(*replay->batch));
	sf_out_init(&replay->side_band, SF_OUT_MEMORY);
	return ret || !spool ? ret : sf_aux_replay_open(&replay->aux, &replay->decoder, spool, err);
}

void sf_replay_release(struct sf_replay *replay)
{
	sf_out_release(&replay->side_band);
	free(replay->batch);
	sf_ahead_release(&replay->ahead);
	sf_foresight_release(&replay->foresight);
	sf_order_release(&replay->order);
	sf_aux_replay_release(&replay->aux);
	sf_decoder_release(&replay->decoder);
}

static int take_control(struct sf_replay *replay, const struct sf_ordered *ordered,
			struct sf_error *err)
{
	struct sf_origin *origin = &replay->source.session.origin;
	const struct sf_note *note = (const void *)ordered->record;

	if (note->header.type == SF_NOTE_START)
		origin->start = ordered->time;
	else if (note->header.type == SF_NOTE_END)
		origin->end = origin->end ?: ordered->time;
	if (!replay->control)
		return 0;
	if (note->header.type != SF_NOTE_LIVE_THREAD && note->header.type != SF_NOTE_CUT_SPAN)
		return replay->control(replay, note, err);
	return sf_decoder_take(&replay->decoder, ordered->feed, ordered->record, replay->sink, err);
}

static int take(struct sf_replay *replay, const struct sf_ordered *ordered, struct sf_error *err)
{
	const struct perf_event_header *record = ordered->record;
	struct sf_decoder *decoder = &replay->decoder;
	int source = ordered->feed->source, ret = 0;
	struct sf_record *span;

	if (sf_unlikely(ordered->time >= replay->alarm) && replay->wake)
		ret = replay->wake(replay, ordered->time, err);
	if (sf_unlikely(replay->aux.pt) && !ret)
		ret = sf_aux_replay_up_to(&replay->aux, decoder, ordered->feed, record,
					  ordered->time, replay->sink, err);
	if (ret)
		return ret;
	while (sf_unlikely(span = sf_foresight_take(&replay->foresight, ordered->time))) {
		replay->sink->foresee(replay->sink, span);
		free(span);
	}
	replay->position.records++;
	replay->size = record->size;
	decoder->piece = ordered->piece;
	if (sf_unlikely(source == SF_SOURCE_CONTROL))
		return take_control(replay, ordered, err);
	if (source >= 0) {
		const struct sf_layout *layout = &decoder->manifest.layouts.at[source];

		if (layout->copies_stack || record->size <= layout->attr.sample_stack_user)
			replay->size = sf_min(replay->size, UNWOUND_SIZE);
		else
			replay->size -= layout->attr.sample_stack_user;
		if (layout->is_side_band && replay->saves)
			sf_out_bytes(&replay->side_band, record, record->size);
	}
	return sf_decoder_take(decoder, ordered->feed, record, replay->sink, err);
}

static int take_batch(struct sf_replay *replay, size_t count, struct sf_error *err)
{
	const struct sf_unwound *unwound = NULL;
	int ret = 0;

	if (count > BATCH)
		unwound = sf_ahead_unwind(&replay->ahead, &replay->decoder, replay->batch, count,
					  replay->sink->wants);
	for (size_t i = 0; !ret && i < count; i++) {
		replay->decoder.unwound = unwound ? &unwound[i] : NULL;
		ret = take(replay, &replay->batch[i], err);
	}
	return ret;
}

static void pass_over(struct sf_replay *replay, u64 records)
{
	size_t count;

	while ((count = sf_order_take(&replay->order, replay->batch,
				      sf_min(records - replay->position.records, LARGE_BATCH))))
		replay->position.records += count;
}

int sf_replay_block(struct sf_replay *replay, const struct sf_block *block, struct sf_error *err)
{
	bool advances = block->watermark != replay->order.watermark;
	size_t count, batch = replay->behind ? LARGE_BATCH : BATCH;
	int ret = 0;

	sf_order_add(&replay->order, block);
	if (replay->sink->foresee)
		sf_foresight_add(&replay->foresight, &replay->decoder, block);
	if (block->number <= replay->resume.block)
		pass_over(replay, block->number < replay->resume.block ? UINT64_MAX :
									 replay->resume.records);
	while (!ret && (count = sf_order_take(&replay->order, replay->batch, batch)))
		ret = take_batch(replay, count, err);
	if (ret)
		return ret;
	replay->position = (struct sf_position){ replay->position.first, block->number + 1 };
	if (advances)
		replay->position.first = sf_order_first_block(&replay->order, block->number + 1);
	return 0;
}

/* A kill can leave the last block half written, which is no damage. */
static int read_block(const struct sf_spool *spool, u64 number, struct sf_block **block,
		      struct sf_error *err)
{
	int ret = sf_block_read(block, spool, number, err);

	if (ret == -EBADMSG && faccessat(spool->dir, sf_spool_name(SF_BLOCK, number + 1).text, F_OK,
					 AT_SYMLINK_NOFOLLOW))
		return -ENOENT;
	return ret;
}

static void free_before(struct sf_block **oldest, u64 number)
{
	while (*oldest && (*oldest)->number < number) {
		struct sf_block *block = *oldest;

		*oldest = block->next;
		free(block);
	}
}

/*
 * Without the block in which the checkpoint was made, what is left of those before it is unknown.
 */
static int take_rest(struct sf_replay *replay, struct sf_error *err)
{
	const struct sf_position *resume = &replay->resume;
	struct sf_block last = { .number = replay->position.block, .watermark = UINT64_MAX };

	if (last.number < resume->block + !!resume->records)
		return 0;
	return sf_replay_block(replay, &last, err) ?:
		       sf_aux_replay_rest(&replay->aux, replay->sink, err);
}

int sf_replay_spool(struct sf_replay *replay, const struct sf_spool *spool, struct sf_error *err)
{
	struct sf_block *oldest = NULL, *newest = NULL, *block;
	struct sf_error damage;
	int damaged = 0, ret = 0;

	replay->behind = true;
	replay->position = (struct sf_position){ replay->resume.first, replay->resume.first };
	while (!ret && !(damaged = read_block(spool, replay->position.block, &block, &damage))) {
		*(oldest ? &newest->next : &oldest) = block;
		newest = block;
		ret = sf_replay_block(replay, block, err);
		free_before(&oldest, replay->position.first);
	}
	ret = ret ?: take_rest(replay, err);
	free_before(&oldest, UINT64_MAX);
	if (ret || damaged == -ENOENT)
		return ret;
	*err = damage;
	return damaged;
}

void sf_replay_save(struct sf_replay *replay, bool all, struct sf_out *out)
{
	const struct sf_origin *origin = &replay->source.session.origin;
	struct saved saved = { replay->position, origin->start, origin->end };
	size_t at = out->len;

	sf_out_bytes(out, &saved, sizeof(saved));
	if (all)
		sf_machine_save(replay->source.machine, out);
	else if (replay->side_band.len)
		sf_out_bytes(out, replay->side_band.data, replay->side_band.len);
	replay->side_band.len = 0;
	saved.len = out->len - at - sizeof(saved);
	memcpy(out->data + at, &saved, sizeof(saved));
}

bool sf_replay_restore(struct sf_replay *replay, struct sf_cursor *cur)
{
	struct sf_origin *origin = &replay->source.session.origin;
	struct sf_cursor records;
	struct sf_error ignored;
	struct saved saved;

	sf_cursor_copy(cur, &saved, sizeof(saved));
	replay->resume = saved.position;
	origin->start = saved.start;
	origin->end = saved.end;
	for (records = sf_cursor_slice(cur, saved.len); sf_cursor_left(&records);) {
		struct perf_event_header header;
		struct sf_perf_record view;

		sf_cursor_copy(&records, &header, sizeof(header));
		view = (struct sf_perf_record){ header.type, header.misc,
						sf_cursor_slice(&records,
								header.size - sizeof(header)) };
		if (sf_perf_side_band(&view, replay->source.machine, &ignored))
			return false;
	}
	return !records.overrun;
}
