// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/replay.h"

#include <sys/stat.h>

#include "base/heap.h"
#include "files/spool/aux-replay.h"

#define BUFFER_SIZE (128 * 1024UL)

struct reader {
	struct sf_feed feed;
	int fd;
	u8 *buffer;
	size_t at; /* the record in hand */
	size_t len;
	u64 offset; /* of the buffer in the file */
	u64 time;
};

struct replay {
	struct sf_source source;
	struct sf_decoder decoder;
	struct sf_aux_replay aux;
	const struct sf_spool *spool;
	SF_VEC(struct reader) readers;
	struct sf_heap heap; /* those with a record in hand */
};

static const struct perf_event_header *in_hand(const struct reader *reader)
{
	return (const void *)(reader->buffer + reader->at);
}

static bool has_whole_record(const struct reader *reader)
{
	size_t left = reader->len - reader->at;

	return left >= sizeof(struct perf_event_header) && left >= in_hand(reader)->size;
}

static int fail_at(const struct replay *replay, const struct reader *reader, int code,
		   const char *why, struct sf_error *err)
{
	return sf_fail(err, code, "%s/%d.%d, offset %llu: %s", replay->spool->at.path,
		       reader->feed.source, reader->feed.cpu, reader->offset + reader->at, why);
}

/* Returns 1 with a record in hand, or 0 at the end. A killed recorder leaves part of one there. */
static int fetch(struct replay *replay, struct reader *reader, struct sf_error *err)
{
	while (sf_unlikely(!has_whole_record(reader))) {
		ssize_t got;

		reader->len -= reader->at;
		memmove(reader->buffer, reader->buffer + reader->at, reader->len);
		reader->offset += reader->at;
		reader->at = 0;
		got = TEMP_FAILURE_RETRY(
			read(reader->fd, reader->buffer + reader->len, BUFFER_SIZE - reader->len));
		if (got <= 0)
			return got ? fail_at(replay, reader, -errno, strerror(errno), err) : 0;
		reader->len += got;
		replay->source.done += got;
	}
	if (sf_unlikely(!in_hand(reader)->size || in_hand(reader)->size % sizeof(u64)))
		return fail_at(replay, reader, -EBADMSG, "a record has an impossible size", err);
	reader->time =
		sf_decoder_time(&replay->decoder, &reader->feed, in_hand(reader)) ?: reader->time;
	return 1;
}

static int replay_read(struct sf_source *source, struct sf_sink *sink, struct sf_error *err)
{
	struct replay *replay = container_of(source, struct replay, source);
	int damage = 0, ret;

	sf_vec_for_each(reader, &replay->readers) {
		ret = fetch(replay, reader, err);
		if (ret > 0)
			sf_heap_push(&replay->heap, reader->time,
				     sf_decoder_rank(&replay->decoder, &reader->feed), reader);
		damage = sf_min(damage, ret);
	}
	while (replay->heap.count) {
		struct reader *reader = replay->heap.at[0].stream;

		ret = sf_aux_replay_up_to(&replay->aux, &replay->decoder, &reader->feed, in_hand(reader), reader->time, sink, err) ?:
			      sf_decoder_take(&replay->decoder, &reader->feed, in_hand(reader),
					      sink, err);
		if (ret)
			return ret == -EBADMSG ? fail_at(replay, reader, ret, err->text, err) : ret;
		reader->at += in_hand(reader)->size;
		/* After a crash a file may end in zeros; the other streams are still good. */
		ret = fetch(replay, reader, err);
		if (ret > 0)
			sf_heap_advance(&replay->heap, reader->time);
		else
			sf_heap_pop(&replay->heap);
		damage = sf_min(damage, ret);
	}
	return sf_aux_replay_rest(&replay->aux, sink, err) ?: damage;
}

static void replay_destroy(struct sf_source *source)
{
	struct replay *replay = container_of(source, struct replay, source);

	sf_vec_for_each(reader, &replay->readers) {
		close(reader->fd);
		free(reader->buffer);
	}
	free(replay->readers.at);
	free(replay->heap.at);
	sf_aux_replay_release(&replay->aux);
	sf_decoder_release(&replay->decoder);
	free(replay);
}

static int open_stream(void *context, int source, int cpu, struct sf_error *err)
{
	sf_cleanup(free) char *name = sf_stream_name(source, cpu);
	struct reader reader = { .feed = { source, cpu } };
	struct replay *replay = context;
	struct stat st;

	if (!sf_decoder_knows(&replay->decoder, &reader.feed))
		return 0;
	reader.fd = sf_spool_open_file(replay->spool, name);
	if (reader.fd < 0)
		return sf_fail(err, reader.fd, "cannot read %s/%s: %s", replay->spool->at.path,
			       name, strerror(-reader.fd));
	if (!fstat(reader.fd, &st))
		replay->source.total += st.st_size;
	reader.buffer = sf_alloc(1, BUFFER_SIZE);
	*sf_vec_add(&replay->readers) = reader;
	return 0;
}

static bool has_samples_or_counts(const struct replay *replay)
{
	sf_vec_for_each(reader, &replay->readers) {
		int source = reader->feed.source;

		if (source >= 0 ? !replay->decoder.manifest.layouts.at[source].is_side_band :
				  source == SF_SOURCE_COUNTS || source == SF_SOURCE_FTRACE)
			return true;
	}
	return !replay->source.session.origin.cut;
}

int sf_replay_open(const struct sf_spool *spool, bool live, struct sf_source **source,
		   const struct sf_manifest **manifest, struct sf_error *err)
{
	struct replay *replay = sf_new(struct replay);
	int ret;

	replay->spool = spool;
	replay->source.read = replay_read;
	replay->source.destroy = replay_destroy;
	ret = sf_decoder_open(&replay->decoder, &replay->source, spool, live, err)   ?:
		      sf_aux_replay_open(&replay->aux, &replay->decoder, spool, err) ?:
		      sf_spool_for_each_stream(spool, open_stream, replay, err);
	if (!ret && !live && !has_samples_or_counts(replay))
		ret = sf_fail(
			err, -ENODATA,
			"%s holds no samples: its recorder had taken none, or kept them in memory, as --overwrite does; nothing was written, and the spool can be deleted",
			spool->at.path);
	if (ret) {
		replay_destroy(&replay->source);
		return ret;
	}
	*source = &replay->source;
	*manifest = &replay->decoder.manifest;
	return 0;
}
