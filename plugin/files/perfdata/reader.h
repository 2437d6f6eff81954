/* SPDX-License-Identifier: LGPL-2.1 */
/* The records of a perf.data in file order, from a file or a pipe, compressed or not. */
#ifndef SF_PERFDATA_READER_H
#define SF_PERFDATA_READER_H

#include "perf/parse.h"

/* The records that perf itself writes. */
enum sf_perf_user_record {
	SF_PERF_ATTR = 64,
	SF_PERF_TRACING_DATA = 66,
	SF_PERF_BUILD_ID = 67,
	SF_PERF_FINISHED_ROUND = 68,
	SF_PERF_AUXTRACE_INFO = 70,
	SF_PERF_AUXTRACE = 71,
	SF_PERF_EVENT_UPDATE = 78,
	SF_PERF_FEATURE = 80,
	SF_PERF_COMPRESSED = 81,
	SF_PERF_COMPRESSED2 = 83,
	SF_PERF_LAST_USER_RECORD = SF_PERF_COMPRESSED2,
};

#define SF_PERF_RECORD_HEADER 8
#define SF_PERF_UNTIL_EOF     (~0ULL)

struct sf_perf_window {
	u8 *bytes;
	size_t pos;
	size_t len;
};

/* Files are read, not mapped: mapped pages would count as memory in use. */
struct sf_perf_reader {
	int fd; /* not owned */
	bool seekable;
	bool swap;
	u64 offset; /* of the next byte in the file */
	u64 end;    /* where the records should end, or SF_PERF_UNTIL_EOF */
	struct sf_perf_window plain;

	struct ZSTD_DCtx_s *zstd;
	struct sf_cursor packed; /* what is left of the latest compressed record */
	u64 packed_offset;
	bool unpacking; /* the decompressor may have more to give */
	struct sf_perf_window unpacked;
};

/* Starts at @offset of a seekable file; a pipe is taken to be there already. */
void sf_perf_reader_init(struct sf_perf_reader *reader, int fd, u64 offset);
void sf_perf_reader_release(struct sf_perf_reader *reader);

/*
 * Returns 1 and a record that holds until the next call, or 0 at the end. What was compressed has
 * the offset of the record that it came in.
 */
int sf_perf_reader_next(struct sf_perf_reader *reader, struct sf_perf_record *record,
			struct sf_error *err);
/* Likewise, but a compressed record is returned as it is. */
int sf_perf_reader_next_plain(struct sf_perf_reader *reader, struct sf_perf_record *record,
			      struct sf_error *err);

/* The next @len bytes, at most a record's worth, without taking them; fewer at the end. */
int sf_perf_reader_peek(struct sf_perf_reader *reader, size_t len, struct sf_cursor *bytes,
			struct sf_error *err);

/* Takes @len bytes that lie outside any record, into @to unless that is NULL. */
int sf_perf_reader_take(struct sf_perf_reader *reader, void *to, u64 len, struct sf_error *err);

/* Moves the rest of a pipe into a temporary file, at the same offsets. The caller closes *@fd. */
int sf_perf_reader_make_seekable(struct sf_perf_reader *reader, int *fd, struct sf_error *err);

static inline u64 sf_perf_record_offset(const struct sf_perf_record *record)
{
	return record->body.origin - SF_PERF_RECORD_HEADER;
}

/* After the size in a record of tracing data. perf puts the data behind it, and simpleperf inside.
 */
static inline bool sf_perf_holds_tracing_data(const struct sf_perf_record *record, u32 size)
{
	return size > sizeof(u32) && sf_cursor_left(&record->body) >= size;
}

#endif
