/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The spool: a directory beside the output that takes records as they come, a file for each stream.
 * A stream is in time order.
 */
#ifndef SF_SPOOL_SPOOL_H
#define SF_SPOOL_SPOOL_H

#include "base/outfile.h"
#include "files/spool/records.h"

#define SF_SPOOL_SUFFIX ".spool-"
#define SF_MANIFEST	"manifest"
#define SF_NEW_MANIFEST "manifest.new"
struct sf_stream;

/* Is given what is written to any stream but the counts', and decides what sf_stream_keep() gets.
 */
typedef void sf_spool_observer_fn(void *context, struct sf_stream *stream, int source, int cpu,
				  const void *records, size_t len);

struct sf_spool {
	struct sf_location at;
	int dir;    /* locked while its recorder lives */
	u64 bytes;  /* written so far */
	int error;  /* the first failure to write, as a negative errno; nothing is written after it
		     */
	bool keep;  /* the release leaves the directory, for recover */
	u64 window; /* records older than this have been overwritten */
	SF_VEC(struct sf_stream *) streams;
	sf_spool_observer_fn *observer;
	void *observer_context;
};

/* Makes a new spool for a recording that will be written to @output. */
int sf_spool_create(struct sf_spool *spool, const struct sf_outfile *output, struct sf_error *err);
/* Takes over the spool at @path. -EBUSY if its recorder is still running. */
int sf_spool_open(struct sf_spool *spool, const char *path, struct sf_error *err);
/* Removes the spool's own files, and its directory if that leaves it empty. Accepts a zeroed one.
 */
void sf_spool_release(struct sf_spool *spool);

static inline void sf_spool_release_on_exit(struct sf_spool *spool)
{
	sf_spool_release(spool);
}

struct sf_found_spools {
	struct sf_found_spool {
		char *path;
		u64 time;
	} * at;
	size_t count;
	size_t room;
};

/*
 * Lists, newest first, the spools beside @beside that have no recorder and that no stranger owns.
 * They are those of the file named @output, or for NULL of any.
 */
void sf_spools_find(struct sf_found_spools *found, const struct sf_location *beside,
		    const char *output);

static inline void sf_found_spools_on_exit(struct sf_found_spools *found)
{
	sf_vec_for_each(spool, found)
		free(spool->path);
	free(found->at);
}

/* Fills @err for a write that gave the negative errno @code. */
int sf_spool_fail(const struct sf_spool *spool, int code, struct sf_error *err);

/* Whether a spool may have a file called @name, which then goes with it. */
bool sf_spool_owns(const char *name);
/* The name of a stream's file, for the caller to free. */
char *sf_stream_name(int source, int cpu);
/* Opens a regular file of the spool to read. Returns a descriptor or a negative errno. */
int sf_spool_open_file(const struct sf_spool *spool, const char *name);

typedef int sf_stream_visit_fn(void *context, int source, int cpu, struct sf_error *err);
/* Visits each stream that has a file, until @visit fails. */
int sf_spool_for_each_stream(const struct sf_spool *spool, sf_stream_visit_fn *visit, void *context,
			     struct sf_error *err);

/* With @capacity above 0, the stream keeps only that many of its newest bytes, in memory. */
struct sf_stream *sf_spool_add_stream(struct sf_spool *spool, int source, int cpu, size_t capacity);

/* Appends whole records. A failure shows in spool->error. */
void sf_stream_write(struct sf_stream *stream, const void *records, size_t len);
/* Appends one record to a stream in memory. A stream in a file has it already. */
void sf_stream_keep(struct sf_stream *stream, const struct perf_event_header *record);
/* As sf_stream_write(), but buffered, as notes are. */
void sf_stream_queue(struct sf_stream *stream, const void *records, size_t len);
/* Appends one record: @note, whose size this sets, then @body and @tail. */
void sf_stream_note(struct sf_stream *stream, struct sf_note note, const void *body,
		    size_t body_len, const void *tail, size_t tail_len);
/* Notes are buffered until this, or until the buffer is full. */
void sf_spool_flush(struct sf_spool *spool);

/* Puts all that @spool holds, in memory and in files, into the files of the empty spool @copy. */
void sf_spool_copy(struct sf_spool *spool, struct sf_spool *copy);

/* Frees the streams, and returns spool->error: NFS reports a failed write as late as close(). */
int sf_spool_close_streams(struct sf_spool *spool);

#endif
