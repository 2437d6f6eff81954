/* SPDX-License-Identifier: LGPL-2.1 */
/* The two ends of a stream of records. Sources know no sink, and sinks no source. */
#ifndef SF_MODEL_STREAM_H
#define SF_MODEL_STREAM_H

#include "base/error.h"
#include "model/session.h"

/* Each kind of sink and source embeds its struct, and finds itself with container_of(). */
struct sf_sink {
	/* Of SF_HAS_COMM, PROCESS, FRAME, STACK, MAPPING and SRCLINE: what is worth looking up. */
	u64 wants;
	/* Takes the next record, in time order. An error ends the stream. */
	int (*record)(struct sf_sink *sink, struct sf_record *record, struct sf_error *err);
	/* Called after the last record, when the events' counts are final. May be NULL. */
	int (*finish)(struct sf_sink *sink, struct sf_error *err);
	void (*destroy)(struct sf_sink *sink);
	/* Puts out the result so far; more records may follow. NULL if it cannot. */
	int (*flush)(struct sf_sink *sink, struct sf_error *err);
	/* Is shown a span at its start, as far as it is known. Its record comes later. May be NULL.
	 */
	void (*foresee)(struct sf_sink *sink, struct sf_record *span);
};

struct sf_source {
	/* Opening fills in the origin and, as far as the format allows, all events. */
	struct sf_session session;
	/* Tasks and mappings as of the record in hand; NULL if records come with their names. */
	struct sf_machine *machine;
	/* Task and mapping records shared the samples' rings, so any loss may include some. */
	bool mixed_rings;
	/* Generated code has got names after its records were passed on. */
	bool named_late;
	/* How far reading has come, for a progress display. @total is 0 if unknown. */
	u64 done;
	u64 total;
	/*
	 * Passes every record to sink->record(), once. -EBADMSG means damage: the message has the
	 * offset, and the records before it were passed.
	 */
	int (*read)(struct sf_source *source, struct sf_sink *sink, struct sf_error *err);
	/* Frees everything, the session and the machine included. */
	void (*destroy)(struct sf_source *source);
};

/* How to read a recording; what a source has no use for, it ignores. */
struct sf_read_options {
	const char *symfs;  /* where the recording machine's files are, or NULL */
	const char *itrace; /* perf's letters, or NULL for the default */
};

static inline void sf_sink_free(struct sf_sink *sink)
{
	if (sink)
		sink->destroy(sink);
}

static inline void sf_source_free(struct sf_source *source)
{
	if (source)
		source->destroy(source);
}

SF_DEFINE_CLEANUP(struct sf_sink *, sf_sink_free)
SF_DEFINE_CLEANUP(struct sf_source *, sf_source_free)

#endif
