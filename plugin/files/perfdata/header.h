/* SPDX-License-Identifier: LGPL-2.1 */
/* What a perf.data says about itself: in a file's header, or in a pipe's first records. */
#ifndef SF_PERFDATA_HEADER_H
#define SF_PERFDATA_HEADER_H

#include "files/perfdata/reader.h"
#include "symbols/machine.h"

/* Counts of lost records, by where the file reports them. */
struct sf_perf_losses {
	u64 passed; /* PERF_RECORD_LOST, passed on with its count */
	u64 held;   /* PERF_RECORD_LOST, whose count waits to see if totals come */
	u64 total;  /* PERF_FORMAT_LOST, as perf read it at the end */
	u64 filtered;
};

struct sf_perf_event {
	struct perf_event_attr attr;
	u32 index;
	char *name;		/* NULL until something names it */
	struct sf_event *event; /* NULL until it is published */
	struct sf_perf_losses losses;
};

struct sf_perf_pmu {
	u32 type;
	const struct sf_name *name;
};

struct sf_perf_file_id {
	const struct sf_name *path;
	struct sf_build_id id;
};

/* Kinds of things that were skipped. Only the first few are named. */
struct sf_perf_unknown {
	u32 numbers[8];
	u32 count;
	bool more;
};

/* A zeroed one with @session set is empty. */
struct sf_perf_header {
	struct sf_session *session;
	bool piped;	 /* it has the pipe form, wherever it is stored */
	bool unfinished; /* perf did not write the data size */
	bool counts;	 /* perf stat wrote it */
	bool directory;	 /* more records lie in data.N beside it */
	bool off_cpu;	 /* it has perf's offcpu-time event */
	u64 data_offset;
	u64 data_size;
	u64 features[4];
	SF_VEC(struct sf_perf_event *) events;
	struct sf_map ids; /* to events */
	size_t nr_ids;
	struct sf_map name_counts; /* how many events have a name, by its id */
	SF_VEC(struct sf_perf_pmu) pmus;
	SF_VEC(struct sf_perf_file_id) file_ids;
	struct sf_perf_unknown unknown_records;
	struct sf_perf_unknown unknown_features;
};

void sf_perf_header_release(struct sf_perf_header *header);

/* Reads the magic number. Sets the byte order and @piped, and takes a pipe's header. */
int sf_perf_header_read_magic(struct sf_perf_header *header, struct sf_perf_reader *reader,
			      struct sf_error *err);
/* Reads a seekable file's header and attributes, and leaves @reader at the first record. */
int sf_perf_header_read_file(struct sf_perf_header *header, struct sf_perf_reader *reader,
			     struct sf_error *err);
/* Reads the sections after a file's records. After an error, what came before it holds. */
int sf_perf_header_read_features(struct sf_perf_header *header, const struct sf_perf_reader *reader,
				 struct sf_error *err);
/* Takes one of perf's own records, and any bytes that follow it. */
int sf_perf_header_take(struct sf_perf_header *header, struct sf_perf_reader *reader,
			struct sf_perf_record *record, struct sf_error *err);

void sf_perf_unknown_add(struct sf_perf_unknown *unknown, u32 number);
/* One notice for all that was skipped, if anything was. */
void sf_perf_header_note_unknown(const struct sf_perf_header *header, const char *path);

/* features.c */

#define SF_PERF_FEATURE_TRACING_DATA 1
#define SF_PERF_FEATURE_STAT	     19 /* which is empty */

/* Whether the contents of @feature are of use. One that is not known is remembered as such. */
bool sf_perf_feature_wanted(struct sf_perf_header *header, u64 feature);
int sf_perf_feature_parse(struct sf_perf_header *header, u64 feature, struct sf_cursor *cur,
			  struct sf_error *err);
void sf_perf_parse_build_id(struct sf_perf_header *header, struct sf_perf_record *record);

/* events.c */

/* Takes @size bytes of @cur as an attribute of any version. */
void sf_perf_parse_attr(struct sf_cursor *cur, u64 size, struct perf_event_attr *attr);
/* Adds an event whose ids are the rest of @ids. */
int sf_perf_add_event(struct sf_perf_header *header, const struct perf_event_attr *attr,
		      struct sf_cursor *ids, struct sf_error *err);
void sf_perf_name_event(struct sf_perf_event *event, const char *name, size_t room);
/* Adds @event to the session, unless it is there. */
void sf_perf_publish_event(struct sf_perf_header *header, struct sf_perf_event *event);
/* Adds all events but dummies and @aux, which may be NULL. There must be at least one. */
void sf_perf_publish_events(struct sf_perf_header *header, const struct sf_perf_event *aux);
/* The event that wrote one of the kernel's records; NULL for a sample of none. */
struct sf_perf_event *sf_perf_event_of(const struct sf_perf_header *header,
				       const struct sf_perf_record *record);

#endif
