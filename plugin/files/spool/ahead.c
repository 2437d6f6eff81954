// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/ahead.h"

#include "base/thread.h"

/* Fewer stacks than this take less time than starting a thread for them. */
#define LEAST_SHARE 256

/* One thread's part of the batch. */
struct sf_ahead_share {
	struct sf_sink sink;
	struct sf_decoder decoder; /* a copy, with a scratch of its own */
	const struct sf_ordered *records;
	struct sf_unwound *results;
	size_t count;
	struct sf_unwound *result; /* of the record in hand */
	SF_VEC(const struct sf_frame *) frames;
	pthread_t thread;
	bool has_thread;
};

void sf_ahead_release(struct sf_ahead *ahead)
{
	sf_vec_for_each(share, &ahead->shares) {
		sf_perf_scratch_free((*share)->decoder.scratch);
		free((*share)->frames.at);
		free(*share);
	}
	free(ahead->shares.at);
	free(ahead->results.at);
}

static int unwind_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sf_ahead_share *share = container_of(sink, struct sf_ahead_share, sink);

	share->frames.at = sf_vec_grow(share->frames.at, &share->frames.room,
				       share->frames.count + SF_MAX_UNWOUND, sizeof(void *));
	share->result->callers = share->frames.at + share->frames.count;
	sf_machine_unwind_ahead(share->decoder.source->machine, record, sink->wants, share->result);
	share->frames.count += share->result->depth;
	return 0;
}

static void *unwind_share(void *context)
{
	struct sf_ahead_share *share = context;
	struct sf_error ignored; /* it comes again when the record's turn does */
	size_t offset = 0;

	share->frames.count = 0;
	for (size_t i = 0; i < share->count; i++) {
		const struct sf_ordered *ordered = &share->records[i];
		struct sf_feed feed = *ordered->feed;

		share->decoder.piece = ordered->piece;
		share->result = &share->results[i];
		*share->result = (struct sf_unwound){ 0 };
		if (sf_decoder_has_user_stack(&share->decoder, &feed, ordered->record))
			sf_decoder_take(&share->decoder, &feed, ordered->record, &share->sink,
					&ignored);
	}
	/* The frames may have moved as they grew. */
	for (size_t i = 0; share->frames.at && i < share->count;
	     offset += share->results[i++].depth)
		share->results[i].callers = share->frames.at + offset;
	return NULL;
}

static struct sf_ahead_share *prepare_share(struct sf_ahead *ahead, size_t index,
					    const struct sf_decoder *decoder, u64 wants)
{
	struct sf_ahead_share *share;

	if (index == ahead->shares.count) {
		share = *sf_vec_add(&ahead->shares) = sf_new(struct sf_ahead_share);
		share->decoder = *decoder;
		share->decoder.scratch = sf_perf_scratch_new();
		share->decoder.is_ahead = true;
	}
	share = ahead->shares.at[index];
	share->sink = (struct sf_sink){ wants, unwind_record };
	return share;
}

const struct sf_unwound *sf_ahead_unwind(struct sf_ahead *ahead, const struct sf_decoder *decoder,
					 const struct sf_ordered *records, size_t count, u64 wants)
{
	size_t stacks = 0, shares;

	for (size_t i = 0; i < count; i++)
		stacks += sf_decoder_has_user_stack(decoder, records[i].feed, records[i].record);
	shares = stacks / LEAST_SHARE;
	if (shares > 1)
		shares = sf_min(shares, 1 + sf_spare_cpus());
	if (shares < 2)
		return NULL;
	ahead->results.at = sf_vec_grow(ahead->results.at, &ahead->results.room, count,
					sizeof(*ahead->results.at));
	for (size_t i = 0; i < shares; i++) {
		struct sf_ahead_share *share = prepare_share(ahead, i, decoder, wants);
		size_t first = count * i / shares;

		share->records = records + first;
		share->results = ahead->results.at + first;
		share->count = count * (i + 1) / shares - first;
		share->has_thread =
			i + 1 < shares && !sf_thread_start(&share->thread, unwind_share, share);
		if (!share->has_thread)
			unwind_share(share);
	}
	for (size_t i = 0; i < shares; i++)
		if (ahead->shares.at[i]->has_thread)
			pthread_join(ahead->shares.at[i]->thread, NULL);
	return ahead->results.at;
}
