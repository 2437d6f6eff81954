// SPDX-License-Identifier: LGPL-2.1
/* Writing a spool's streams, to its files or to memory. */
#include "files/spool/spool.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/out.h"

#define BUFFER_SIZE (64 * 1024UL)

struct sf_stream {
	struct sf_spool *spool;
	int source;
	int cpu;
	int fd;		       /* opened on the first write */
	struct sf_out pending; /* notes not yet written */
	/* In memory, the stream is a ring: tail and head count bytes since the start. */
	u8 *memory;
	size_t capacity;
	u64 tail;
	u64 head;
};

struct sf_stream *sf_spool_add_stream(struct sf_spool *spool, int source, int cpu, size_t capacity)
{
	struct sf_stream *stream = sf_new(struct sf_stream);

	*stream = (struct sf_stream){ .spool = spool, .source = source, .cpu = cpu, .fd = -1 };
	sf_out_init(&stream->pending, SF_OUT_MEMORY);
	if (capacity) {
		stream->capacity = sf_max(capacity, BUFFER_SIZE);
		stream->memory = sf_alloc(1, stream->capacity);
	}
	*sf_vec_add(&spool->streams) = stream;
	return stream;
}

/* 9p pins the pages that it writes from, which recent kernels refuse for a perf ring. */
static int write_at_head(const struct sf_stream *stream, const void *bytes, size_t len)
{
	sf_cleanup(free) void *copy = NULL;
	int ret = sf_write_all(stream->fd, bytes, len);

	if (ret != -EFAULT || lseek(stream->fd, (off_t)stream->head, SEEK_SET) < 0)
		return ret;
	copy = sf_alloc(len, 1);
	return sf_write_all(stream->fd, memcpy(copy, bytes, len), len);
}

static void append_to_file(struct sf_stream *stream, const void *bytes, size_t len)
{
	struct sf_spool *spool = stream->spool;

	if (spool->error || !len)
		return;
	if (stream->fd < 0) {
		sf_cleanup(free) char *name = sf_stream_name(stream->source, stream->cpu);

		stream->fd = openat(spool->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	spool->error = stream->fd < 0 ? -errno : write_at_head(stream, bytes, len);
	spool->bytes += len;
	stream->head += len;
}

/* Records are multiples of 8 bytes, so no word lies across the end of the memory. */
static const void *word_at(const struct sf_stream *stream, u64 offset)
{
	return stream->memory + offset % stream->capacity;
}

static void drop_oldest(struct sf_stream *stream)
{
	const struct perf_event_header *header = word_at(stream, stream->tail);
	const u64 *time = word_at(stream, stream->tail + offsetof(struct sf_note, time));

	if (sf_record_is_timed(header))
		stream->spool->window = sf_max(stream->spool->window, *time + 1);
	stream->tail += header->size;
}

void sf_stream_keep(struct sf_stream *stream, const struct perf_event_header *record)
{
	size_t len = record->size, at, first;

	if (!stream->memory)
		return;
	at = stream->head % stream->capacity;
	first = sf_min(len, stream->capacity - at);
	while (stream->head + len - stream->tail > stream->capacity)
		drop_oldest(stream);
	memcpy(stream->memory + at, record, first);
	memcpy(stream->memory, (const u8 *)record + first, len - first);
	stream->head += len;
}

void sf_stream_write(struct sf_stream *stream, const void *records, size_t len)
{
	const struct sf_spool *spool = stream->spool;

	if (!stream->memory)
		append_to_file(stream, records, len);
	if (len && spool->observer && stream->source != SF_SOURCE_COUNTS) {
		spool->observer(spool->observer_context, stream, stream->source, stream->cpu,
				records, len);
		return;
	}
	for (size_t at = 0; stream->memory && at < len;) {
		const struct perf_event_header *record = (const void *)((const u8 *)records + at);

		sf_stream_keep(stream, record);
		at += record->size;
	}
}

static void flush_stream(struct sf_stream *stream)
{
	sf_stream_write(stream, stream->pending.data, stream->pending.len);
	stream->pending.len = 0;
}

void sf_stream_queue(struct sf_stream *stream, const void *records, size_t len)
{
	sf_out_bytes(&stream->pending, records, len);
	if (stream->pending.len >= BUFFER_SIZE)
		flush_stream(stream);
}

void sf_stream_note(struct sf_stream *stream, struct sf_note note, const void *body,
		    size_t body_len, const void *tail, size_t tail_len)
{
	size_t len = sizeof(note) + body_len + tail_len;
	static const u8 zeros[sizeof(u64)];

	note.header.size = sf_round_up(len, sizeof(u64));
	sf_out_bytes(&stream->pending, &note, sizeof(note));
	sf_out_bytes(&stream->pending, body, body_len);
	if (tail_len)
		sf_out_bytes(&stream->pending, tail, tail_len);
	sf_stream_queue(stream, zeros, note.header.size - len);
}

void sf_spool_flush(struct sf_spool *spool)
{
	sf_vec_for_each(stream, &spool->streams)
		flush_stream(*stream);
}

static void copy_stream(const struct sf_stream *from, struct sf_stream *to)
{
	sf_cleanup(free) u8 *buffer = from->memory ? NULL : sf_alloc(1, BUFFER_SIZE);

	for (u64 at = from->tail; at < from->head && !to->spool->error;) {
		size_t len = sf_min(from->head - at, BUFFER_SIZE);

		if (from->memory)
			len = sf_min(len, from->capacity - at % from->capacity);
		else if (pread(from->fd, buffer, len, (off_t)at) != (ssize_t)len)
			to->spool->error = -EIO;
		append_to_file(to, from->memory ? word_at(from, at) : buffer, len);
		at += len;
	}
}

void sf_spool_copy(struct sf_spool *spool, struct sf_spool *copy)
{
	sf_spool_flush(spool);
	sf_vec_for_each(stream, &spool->streams)
		copy_stream(*stream,
			    sf_spool_add_stream(copy, (*stream)->source, (*stream)->cpu, 0));
}

int sf_spool_close_streams(struct sf_spool *spool)
{
	sf_vec_for_each(stream, &spool->streams) {
		if ((*stream)->fd >= 0 && close((*stream)->fd) && !spool->error)
			spool->error = -errno;
		sf_out_release(&(*stream)->pending);
		free((*stream)->memory);
		free(*stream);
	}
	spool->streams.count = 0;
	return spool->error;
}
