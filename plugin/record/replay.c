// SPDX-License-Identifier: LGPL-2.1
#include "record/replay.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "record/aux-replay.h"

#define BUFFER_SIZE (128 * 1024UL)

SF_DEFINE_CLEANUP(DIR *, closedir)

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
	SF_VEC(struct reader *) heap; /* those with a record in hand, the earliest first */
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
	return sf_fail(err, code, "%s/%d.%d, offset %llu: %s", replay->spool->path,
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

static void sift_down(struct replay *replay, size_t at)
{
	struct reader **heap = replay->heap.at, *moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < replay->heap.count; at = child) {
		child +=
			child + 1 < replay->heap.count && heap[child + 1]->time < heap[child]->time;
		if (moving->time <= heap[child]->time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static int replay_read(struct sf_source *source, struct sf_sink *sink, struct sf_error *err)
{
	struct replay *replay = container_of(source, struct replay, source);
	int damage = 0, ret;

	sf_vec_for_each(reader, &replay->readers) {
		ret = fetch(replay, reader, err);
		if (ret > 0)
			*sf_vec_add(&replay->heap) = reader;
		damage = sf_min(damage, ret);
	}
	for (size_t at = replay->heap.count; at--;)
		sift_down(replay, at);
	while (replay->heap.count) {
		struct reader *reader = replay->heap.at[0];

		ret = sf_aux_replay_up_to(&replay->aux, &replay->decoder, &reader->feed, in_hand(reader), reader->time, sink, err) ?:
			      sf_decoder_take(&replay->decoder, &reader->feed, in_hand(reader),
					      sink, err);
		if (ret)
			return ret == -EBADMSG ? fail_at(replay, reader, ret, err->text, err) : ret;
		reader->at += in_hand(reader)->size;
		/* After a crash a file may end in zeros; the other streams are still good. */
		ret = fetch(replay, reader, err);
		if (ret <= 0)
			replay->heap.at[0] = replay->heap.at[--replay->heap.count];
		damage = sf_min(damage, ret);
		sift_down(replay, 0);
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

static bool parse_name(const char *name, struct sf_feed *feed)
{
	char *end;

	feed->source = (int)strtol(name, &end, 10);
	if (end == name || *end != '.')
		return false;
	feed->cpu = (int)strtol(end + 1, &end, 10);
	return !*end;
}

static int open_streams(struct replay *replay, struct sf_error *err)
{
	sf_cleanup(closedir) DIR *dir = opendir(replay->spool->path);
	const struct dirent *entry;

	if (!dir)
		return sf_fail_errno(err, "cannot read %s", replay->spool->path);
	while ((entry = readdir(dir))) {
		struct reader reader = { 0 };
		struct stat st;

		if (!parse_name(entry->d_name, &reader.feed) ||
		    !sf_decoder_knows(&replay->decoder, &reader.feed))
			continue;
		reader.fd = openat(replay->spool->dir, entry->d_name,
				   O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (reader.fd < 0)
			return sf_fail_errno(err, "cannot read %s/%s", replay->spool->path,
					     entry->d_name);
		if (!fstat(reader.fd, &st))
			replay->source.total += st.st_size;
		reader.buffer = sf_alloc(1, BUFFER_SIZE);
		*sf_vec_add(&replay->readers) = reader;
	}
	return 0;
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
		      open_streams(replay, err);
	if (ret) {
		replay_destroy(&replay->source);
		return ret;
	}
	*source = &replay->source;
	*manifest = &replay->decoder.manifest;
	return 0;
}
