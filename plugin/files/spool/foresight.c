// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/foresight.h"

/* One that began before the recording holds no records: nothing was kept back for it. */
static int keep_span(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sf_foresight *foresight = container_of(sink, struct sf_foresight, sink);
	struct sf_record *span;

	if (record->kind != SF_KIND_SPAN || record->v.cut & SF_CUT_START)
		return 0;
	span = sf_new(struct sf_record);
	*span = (struct sf_record){ record->v, SF_KIND_SPAN, .event = record->event };
	sf_heap_push(&foresight->spans, span->v.time - span->v.duration, span->v.time, span);
	return 0;
}

static bool has_spans(const struct sf_decoder *decoder, const struct sf_feed *feed)
{
	if (feed->source < 0)
		return feed->source == SF_SOURCE_OPEN_SPANS;
	return sf_decoder_knows(decoder, feed) &&
	       decoder->manifest.layouts.at[feed->source].path == SF_PATH_SPAN;
}

static void add_piece(struct sf_foresight *foresight, struct sf_decoder *decoder,
		      const struct sf_piece *piece)
{
	struct sf_feed feed = { piece->source, piece->cpu };
	struct sf_error ignored;

	for (u64 at = 0; has_spans(decoder, &feed) && at < piece->len;) {
		const struct perf_event_header *record =
			(const void *)((const char *)(piece + 1) + at);

		decoder->piece = piece + 1;
		if (feed.source >= 0 || record->type == SF_NOTE_OPEN_SPAN)
			sf_decoder_take(decoder, &feed, record, &foresight->sink, &ignored);
		at += record->size;
	}
	free(feed.copy.at);
}

void sf_foresight_add(struct sf_foresight *foresight, struct sf_decoder *decoder,
		      const struct sf_block *block)
{
	foresight->sink.record = keep_span;
	decoder->foresees = true;
	sf_block_for_each(piece, block) add_piece(foresight, decoder, piece);
	decoder->foresees = false;
}

void sf_foresight_release(struct sf_foresight *foresight)
{
	sf_vec_for_each(entry, &foresight->spans)
		free(entry->stream);
	free(foresight->spans.at);
}
