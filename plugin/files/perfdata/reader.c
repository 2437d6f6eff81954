// SPDX-License-Identifier: LGPL-2.1
#include "files/perfdata/reader.h"

#include <sys/stat.h>
#include <zstd.h>

#include "base/file.h"

/* Twice the largest record, and small enough to stay in the cache. */
#define WINDOW_SIZE (128 * 1024UL)
/* No type will ever be this high, so such a header is not one. */
#define MAX_TYPE 0xffff

void sf_perf_reader_init(struct sf_perf_reader *reader, int fd, u64 offset)
{
	struct stat st;

	*reader = (struct sf_perf_reader){
		.fd = fd,
		.seekable = !fstat(fd, &st) && S_ISREG(st.st_mode),
		.offset = offset,
		.end = SF_PERF_UNTIL_EOF,
		.plain.bytes = sf_alloc(WINDOW_SIZE, 1),
	};
}

void sf_perf_reader_release(struct sf_perf_reader *reader)
{
	ZSTD_freeDCtx(reader->zstd);
	free(reader->plain.bytes);
	free(reader->unpacked.bytes);
	*reader = (struct sf_perf_reader){ 0 };
}

static inline size_t held(const struct sf_perf_window *window)
{
	return window->len - window->pos;
}

static void compact(struct sf_perf_window *window)
{
	memmove(window->bytes, window->bytes + window->pos, held(window));
	window->len -= window->pos;
	window->pos = 0;
}

/* Reads until @len bytes are held, or the input ends. */
static int fill(struct sf_perf_reader *reader, size_t len, struct sf_error *err)
{
	struct sf_perf_window *window = &reader->plain;
	ssize_t got = 1;

	if (held(window) < len)
		compact(window);
	while (held(window) < len && got) {
		u8 *to = window->bytes + window->len;
		size_t room = WINDOW_SIZE - window->len;
		u64 from = reader->offset + held(window);

		got = TEMP_FAILURE_RETRY(reader->seekable ? pread(reader->fd, to, room, from) :
							    read(reader->fd, to, room));
		if (got < 0)
			return sf_fail_errno(err, "cannot read at offset %llu", from);
		window->len += got;
	}
	return 0;
}

static inline void advance(struct sf_perf_reader *reader, size_t len)
{
	reader->plain.pos += len;
	reader->offset += len;
}

int sf_perf_reader_peek(struct sf_perf_reader *reader, size_t len, struct sf_cursor *bytes,
			struct sf_error *err)
{
	struct sf_perf_window *window = &reader->plain;
	int ret = fill(reader, len, err);

	*bytes = sf_cursor_over(window->bytes + window->pos, sf_min(len, held(window)),
				reader->offset, reader->swap);
	return ret;
}

static int cut_short(const struct sf_perf_reader *reader, u64 start, struct sf_error *err)
{
	u64 end = reader->offset + held(&reader->plain);

	if (start == end)
		return sf_fail(err, -EBADMSG, "it is cut short at offset %llu", end);
	return sf_fail(err, -EBADMSG,
		       "it is cut short at offset %llu, where only %llu more bytes follow", start,
		       end - start);
}

/* Steps over up to @len bytes of a file without reading them, and returns how many. */
static u64 leap(struct sf_perf_reader *reader, u64 len)
{
	struct stat st;

	if (!reader->seekable || len <= held(&reader->plain) || fstat(reader->fd, &st) ||
	    (u64)st.st_size < reader->offset)
		return 0;
	len = sf_min(len, st.st_size - reader->offset);
	reader->plain.pos = reader->plain.len = 0;
	reader->offset += len;
	return len;
}

int sf_perf_reader_take(struct sf_perf_reader *reader, void *to, u64 len, struct sf_error *err)
{
	u64 start = reader->offset, done = to ? 0 : leap(reader, len);

	while (done < len) {
		int ret = fill(reader, 1, err);
		size_t part = sf_min(len - done, held(&reader->plain));

		if (ret || !part)
			return ret ? ret : cut_short(reader, start, err);
		if (to)
			memcpy((u8 *)to + done, reader->plain.bytes + reader->plain.pos, part);
		advance(reader, part);
		done += part;
	}
	return 0;
}

int sf_perf_reader_make_seekable(struct sf_perf_reader *reader, int *fd, struct sf_error *err)
{
	sf_cleanup(free) u8 *bytes = sf_alloc(WINDOW_SIZE, 1);
	const u8 *from = reader->plain.bytes + reader->plain.pos;
	ssize_t got = held(&reader->plain);
	int ret = sf_open_temporary(fd, err);

	if (ret)
		return ret;
	if (ftruncate(*fd, reader->offset) || lseek(*fd, 0, SEEK_END) < 0)
		return sf_temporary_failed(-errno, err);
	do {
		ret = sf_write_all(*fd, from, got);
		if (ret)
			return sf_temporary_failed(ret, err);
		got = TEMP_FAILURE_RETRY(read(reader->fd, bytes, WINDOW_SIZE));
		from = bytes;
	} while (got > 0);
	if (got < 0)
		return sf_fail_errno(err, "cannot read the pipe");
	reader->fd = *fd;
	reader->seekable = true;
	return 0;
}

/* Returns the size of the record that @window starts with, which is more than it holds if cut. */
static inline int frame(const struct sf_perf_window *window, u64 offset, bool swap,
			struct sf_perf_record *record, struct sf_error *err)
{
	const u8 *bytes = window->bytes + window->pos;
	struct sf_cursor header = sf_cursor_over(bytes, SF_PERF_RECORD_HEADER, offset, swap);
	u16 size;

	if (sf_unlikely(held(window) < SF_PERF_RECORD_HEADER))
		return SF_PERF_RECORD_HEADER;
	record->type = sf_cursor_u32(&header);
	record->misc = sf_cursor_u16(&header);
	size = sf_cursor_u16(&header);
	if (sf_unlikely(size < SF_PERF_RECORD_HEADER || !record->type || record->type > MAX_TYPE))
		return sf_fail(err, -EBADMSG,
			       "there is no record at offset %llu (type %u, size %u)", offset,
			       record->type, size);
	sf_perf_set_body(record, bytes + SF_PERF_RECORD_HEADER, size - SF_PERF_RECORD_HEADER,
			 offset + SF_PERF_RECORD_HEADER, swap);
	return size;
}

int sf_perf_reader_next_plain(struct sf_perf_reader *reader, struct sf_perf_record *record,
			      struct sf_error *err)
{
	struct sf_perf_window *window = &reader->plain;
	int size, ret;

	if (reader->offset >= reader->end)
		return 0;
	while ((size = frame(window, reader->offset, reader->swap, record, err)) >
	       (int)held(window)) {
		ret = fill(reader, size, err);
		if (ret || (!held(window) && reader->end == SF_PERF_UNTIL_EOF))
			return ret;
		if ((int)held(window) < size)
			return cut_short(reader, reader->offset, err);
	}
	if (sf_unlikely(size < 0))
		return size;
	if (sf_unlikely((u64)size > reader->end - reader->offset))
		return sf_fail(err, -EBADMSG, "the record at offset %llu runs past the data's end",
			       reader->offset);
	advance(reader, size);
	return 1;
}

/* All compressed records form one zstd stream, and a record inside it may straddle two of them. */
static int start_unpacking(struct sf_perf_reader *reader, struct sf_perf_record *record,
			   struct sf_error *err)
{
	struct sf_cursor *body = &record->body;

	if (!reader->zstd) {
		reader->zstd = ZSTD_createDCtx();
		if (!reader->zstd)
			return sf_fail(err, -ENOMEM, "there is no memory to decompress it");
		reader->unpacked.bytes = sf_alloc(WINDOW_SIZE, 1);
	}
	/* The newer type is padded, so it states its length. */
	reader->packed =
		sf_cursor_slice(body, record->type == SF_PERF_COMPRESSED2 ? sf_cursor_u64(body) :
									    sf_cursor_left(body));
	reader->packed_offset = sf_perf_record_offset(record);
	reader->unpacking = true;
	return sf_cursor_check(body, "a compressed record", err);
}

static int unpack(struct sf_perf_reader *reader, struct sf_error *err)
{
	struct sf_perf_window *window = &reader->unpacked;
	ZSTD_inBuffer in = { reader->packed.data, reader->packed.size, reader->packed.pos };
	ZSTD_outBuffer out = { window->bytes, WINDOW_SIZE, held(window) };
	size_t result;

	compact(window);
	result = ZSTD_decompressStream(reader->zstd, &out, &in);
	if (ZSTD_isError(result))
		return sf_fail(err, -EBADMSG, "the record at offset %llu does not decompress: %s",
			       reader->packed_offset, ZSTD_getErrorName(result));
	reader->packed.pos = in.pos;
	window->len = out.pos;
	reader->unpacking = in.pos < in.size || out.pos == out.size;
	return 0;
}

static int next_unpacked(struct sf_perf_reader *reader, struct sf_perf_record *record,
			 struct sf_error *err)
{
	struct sf_perf_window *window = &reader->unpacked;
	int size, ret;

	while ((size = frame(window, reader->packed_offset, reader->swap, record, err)) >
	       (int)held(window)) {
		if (!reader->unpacking)
			return 0;
		ret = unpack(reader, err);
		if (ret)
			return ret;
	}
	if (sf_unlikely(size < 0))
		return size;
	window->pos += size;
	return 1;
}

int sf_perf_reader_next(struct sf_perf_reader *reader, struct sf_perf_record *record,
			struct sf_error *err)
{
	for (;;) {
		int ret = reader->zstd ? next_unpacked(reader, record, err) : 0;

		if (ret)
			return ret;
		ret = sf_perf_reader_next_plain(reader, record, err);
		if (!ret && held(&reader->unpacked))
			return sf_fail(err, -EBADMSG,
				       "the compressed data at offset %llu is cut short",
				       reader->packed_offset);
		if (ret <= 0 ||
		    (record->type != SF_PERF_COMPRESSED && record->type != SF_PERF_COMPRESSED2))
			return ret;
		ret = start_unpacking(reader, record, err);
		if (ret)
			return ret;
	}
}
