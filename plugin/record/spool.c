// SPDX-License-Identifier: LGPL-2.1
#include "record/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/file.h"
#include "core/out.h"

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

static int lock(struct sf_spool *spool)
{
	spool->dir = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (spool->dir < 0)
		return -errno;
	/* Some network file systems cannot lock a directory; recording matters more. */
	return flock(spool->dir, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK ? -EBUSY : 0;
}

int sf_spool_create(struct sf_spool *spool, const char *output, struct sf_error *err)
{
	struct stat st;
	bool is_file = strcmp(output, "-") != 0 && (stat(output, &st) || S_ISREG(st.st_mode));
	int ret;

	*spool = (struct sf_spool){ .dir = -1 };
	if (is_file)
		spool->path = sf_format("%s" SF_SPOOL_SUFFIX "XXXXXX", output);
	else
		spool->path = sf_format("%s/trace.dat" SF_SPOOL_SUFFIX "XXXXXX",
					getenv("TMPDIR") ?: "/tmp");
	ret = mkdtemp(spool->path) ? lock(spool) : -errno;
	if (ret)
		return sf_fail(err, ret,
			       "cannot make the directory %s: %s; choose another place with -o",
			       spool->path, strerror(-ret));
	return 0;
}

int sf_spool_open(struct sf_spool *spool, const char *path, struct sf_error *err)
{
	int ret;

	*spool = (struct sf_spool){ .path = sf_strdup(path), .keep = true };
	ret = lock(spool);
	if (ret == -EBUSY)
		return sf_fail(err, ret, "%s is still being recorded; stop that recorder first",
			       path);
	if (ret)
		return sf_fail(err, ret, "cannot open %s: %s%s", path, strerror(-ret),
			       ret == -EACCES ? "; recover as the user who recorded" : "");
	return 0;
}

static void remove_directory(const struct sf_spool *spool)
{
	DIR *dir = opendir(spool->path);
	const struct dirent *entry;

	if (!dir)
		return;
	while ((entry = readdir(dir)))
		unlinkat(spool->dir, entry->d_name, 0);
	closedir(dir);
	rmdir(spool->path);
}

void sf_spool_release(struct sf_spool *spool)
{
	sf_vec_for_each(stream, &spool->streams) {
		close_on_exit(&(*stream)->fd);
		sf_out_release(&(*stream)->pending);
		free((*stream)->memory);
		free(*stream);
	}
	free(spool->streams.at);
	if (spool->path && spool->dir >= 0) {
		if (!spool->keep)
			remove_directory(spool);
		close(spool->dir);
	}
	free(spool->path);
	*spool = (struct sf_spool){ 0 };
}

static bool is_abandoned(char *path)
{
	struct sf_spool spool = { .path = path };
	int ret = lock(&spool);

	close_on_exit(&spool.dir);
	return !ret || ret == -EACCES;
}

static char *glob_quote(const char *text)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (; *text; text++)
		sf_out_printf(&out, "%s%c", strchr("*?[\\", *text) ? "\\" : "", *text);
	return sf_out_take(&out);
}

char *sf_spool_find(const char *output)
{
	sf_cleanup(free) char *quoted = output ? glob_quote(output) : sf_strdup("*");
	sf_cleanup(free) char *pattern = sf_format("%s" SF_SPOOL_SUFFIX "??????", quoted);
	char *newest = NULL;
	u64 newest_time = 0;
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return NULL;
	for (char **path = found.gl_pathv; *path; path++) {
		struct stat st;
		u64 time = stat(*path, &st) ? 0 :
					      st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec;

		if (time > newest_time && is_abandoned(*path)) {
			newest = *path;
			newest_time = time;
		}
	}
	newest = newest ? sf_strdup(newest) : NULL;
	globfree(&found);
	return newest;
}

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

static void name_file(const struct sf_stream *stream, char name[32])
{
	snprintf(name, 32, "%d.%d", stream->source, stream->cpu);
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
	char name[32];

	if (spool->error || !len)
		return;
	if (stream->fd < 0) {
		name_file(stream, name);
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

static void append_to_memory(struct sf_stream *stream, const void *record, size_t len)
{
	size_t at = stream->head % stream->capacity, first = sf_min(len, stream->capacity - at);

	while (stream->head + len - stream->tail > stream->capacity)
		drop_oldest(stream);
	memcpy(stream->memory + at, record, first);
	memcpy(stream->memory, (const u8 *)record + first, len - first);
	stream->head += len;
}

/* What came after a trigger must not push out what led up to it. The books still count. */
static bool is_too_late(const struct sf_stream *stream, const struct perf_event_header *record)
{
	u64 frozen_at = stream->spool->frozen_at;

	return frozen_at && stream->source != SF_SOURCE_BOOKS && sf_record_is_timed(record) &&
	       ((const struct sf_note *)record)->time > frozen_at;
}

void sf_stream_write(struct sf_stream *stream, const void *records, size_t len)
{
	const struct sf_spool *spool = stream->spool;

	if (!stream->memory)
		append_to_file(stream, records, len);
	for (size_t at = 0; at < len && (stream->memory || spool->observer);) {
		const struct perf_event_header *header = (const void *)((const u8 *)records + at);

		if (stream->memory && !is_too_late(stream, header))
			append_to_memory(stream, header, header->size);
		if (spool->observer)
			spool->observer(spool->observer_context, stream->source, stream->cpu,
					header);
		at += header->size;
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
	copy->window = spool->window;
}
