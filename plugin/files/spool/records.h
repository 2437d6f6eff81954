/* SPDX-License-Identifier: LGPL-2.1 */
/* What the recorder's streams hold: the kernel's perf records, and the recorder's own. */
#ifndef SF_SPOOL_RECORDS_H
#define SF_SPOOL_RECORDS_H

#include "messages.h"
#include "perf/parse.h"
#include "pt/config.h"

/*
 * A stream has a source and a CPU, and is in time order. A source is an event's index, or one of
 * these.
 */
#define SF_SOURCE_COUNTS       (-1)
#define SF_SOURCE_FTRACE       (-2)
#define SF_SOURCE_PROCESSES    (-3)
#define SF_SOURCE_LIVE_THREADS (-4)
#define SF_SOURCE_AUX	       (-5) /* holds no records: see struct sf_aux_chunk */
#define SF_SOURCE_CONTROL      (-6)
#define SF_SOURCE_OPEN_SPANS   (-7)
#define SF_NO_CPU	       (-1)

enum sf_note_type {
	SF_NOTE_COUNTS = 0x5f00, /* a struct sf_drops: what has changed since the last one */
	SF_NOTE_FTRACE,		 /* a u64 size, and an ftrace record */
	SF_NOTE_ROOT,		 /* the path of a process's root; tid is its innermost id */
	SF_NOTE_LIVE_THREAD,	 /* a struct sf_live_thread, and its user stack */
	/* These are SF_SOURCE_CONTROL's. */
	SF_NOTE_START,
	SF_NOTE_SWITCH,
	SF_NOTE_SNAPSHOT, /* the live threads for it follow, in the same stream */
	SF_NOTE_SNAPSHOT_END,
	SF_NOTE_STOP, /* the last live threads and counts follow */
	SF_NOTE_END,
	/* These two have a struct sf_values. The first is only foreseen, and the second is a
	 * record. */
	SF_NOTE_OPEN_SPAN,
	SF_NOTE_CUT_SPAN,
	SF_NOTE_HISTOGRAM, /* a row of struct sf_bucket */
	SF_NOTE_CMDLINE,   /* of a process, with spaces between its words */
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
	return record->type == PERF_RECORD_SAMPLE || record->type >= SF_NOTE_COUNTS;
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

/* How a sample gets into the ring. */
enum sf_path {
	SF_PATH_PLAIN,	/* the event writes it; any filter runs in user space */
	SF_PATH_FTRACE, /* likewise, after ftrace's filter; a counting twin gives the total */
	SF_PATH_PASS,	/* the event writes it if the program returns 1 */
	SF_PATH_EMIT,	/* the program sends it, and only then is its stack taken */
	/* These have no perf event of their own. */
	SF_PATH_OFFCPU,
	SF_PATH_PROBE,
	SF_PATH_SPAN,
};

static inline bool sf_path_uses_bpf(enum sf_path path)
{
	return path >= SF_PATH_PASS;
}

/* Whether the ring holds only what a program has sent. */
static inline bool sf_path_sends(enum sf_path path)
{
	return path >= SF_PATH_EMIT;
}

static inline bool sf_path_is_hooked(enum sf_path path)
{
	return path >= SF_PATH_OFFCPU;
}

/* The samples of one event on one CPU that never reached the recorder. */
struct sf_drops {
	u64 filtered;
	u64 filtered_duration;
	u64 lost;      /* for certain */
	u64 estimated; /* lost besides */
	u64 throttled;
	u64 enabled; /* these two are as in struct sf_counts, and of all CPUs together */
	u64 off_pmu;
};

/*
 * In SF_SOURCE_AUX's stream without a CPU: how to decode Intel PT. The letters of --itrace follow.
 */
struct sf_aux_description {
	u64 event; /* its index */
	/* As in PERF_RECORD_AUXTRACE_INFO. */
	u32 type;
	u32 reserved;
	u64 words[SF_PT_INFO_WORDS];
};

/* SF_SOURCE_AUX's other streams are rows of these, each followed by its data. */
struct sf_aux_chunk {
	u64 size;
	u64 offset; /* in the stream; it jumps where data is missing */
	u64 tsc;
};

#endif
