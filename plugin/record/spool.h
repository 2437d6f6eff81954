/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The spool: a directory beside the output that takes records as they come, a file for each stream.
 * A stream is in time order and holds perf records: the kernel's, and the ones below.
 */
#ifndef SF_SPOOL_H
#define SF_SPOOL_H

#include <linux/perf_event.h>

#include "core/outfile.h"
#include "perfdata/parse.h"
#include "probes.h"

#define SF_SPOOL_SUFFIX ".spool-"
#define SF_MANIFEST	"manifest"
#define SF_NEW_MANIFEST "manifest.new"
/* A stream's file is called "SOURCE.CPU". A source is an event's index, or one of these. */
#define SF_SOURCE_BOOKS	    (-1)
#define SF_SOURCE_FTRACE    (-2)
#define SF_SOURCE_ROOTS	    (-3)
#define SF_SOURCE_SURVIVORS (-4)
#define SF_SOURCE_AUX	    (-5) /* holds no records: see aux.h */
#define SF_NO_CPU	    (-1)

enum sf_note_type {
	SF_NOTE_BOOKS = 0x5f00, /* a struct sf_balance: what has changed since the last one */
	SF_NOTE_FTRACE,		/* a u64 size, and an ftrace record */
	SF_NOTE_ROOT,		/* the path of a process's root; tid is its innermost id */
	SF_NOTE_SURVIVOR,	/* a struct sf_survivor, and its user stack */
};

/* How each of our own records starts. Its time lies where a sample's does. */
struct sf_note {
	struct perf_event_header header;
	u32 event;
	u32 cpu;
	u32 pid;
	u32 tid;
	u64 time;
};

#define SF_MAX_RECORD 65528

/* An event's own samples start with these, so its time is found without knowing its event. */
#define SF_SAMPLE_HEAD (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
/*
 * What a program sends is a sample too, of at least this type. The program has the task's ids for
 * less than the kernel takes; the identifier only keeps the time in its place.
 */
#define SF_MESSAGE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)

static inline bool sf_record_is_timed(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE || record->type >= SF_NOTE_BOOKS;
}

static inline struct sf_perf_record sf_perf_view(const struct perf_event_header *record)
{
	return (struct sf_perf_record){
		record->type,
		record->misc,
		sf_cursor_over(record + 1, record->size - sizeof(*record), 0, false),
	};
}

/* In a ring where the event writes its own samples: whether @sample is the program's instead. */
static inline bool sf_is_message(const struct perf_event_header *sample)
{
	u32 raw[2]; /* its size, then its first bytes */

	if (sample->size < sizeof(struct sf_note) + sizeof(raw))
		return false;
	memcpy(raw, (const u8 *)sample + sizeof(struct sf_note), sizeof(raw));
	return raw[1] == SF_TAG_VALUES &&
	       sizeof(struct sf_note) + sizeof(u32) + raw[0] == sample->size;
}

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
