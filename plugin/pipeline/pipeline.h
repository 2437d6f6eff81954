/* SPDX-License-Identifier: LGPL-2.1 */
/* From a source to a sink: look up names, apply filters, and keep the counts. */
#ifndef SF_PIPELINE_PIPELINE_H
#define SF_PIPELINE_PIPELINE_H

#include "model/stream.h"

struct sf_filter;
struct sf_pipeline;

/* One event's own filter, as a recording has them. */
struct sf_event_filter {
	const struct sf_filter *filter; /* NULL for none */
	/* By verdict. Starts as what the kernel dropped; the pipeline adds what it drops. */
	u64 rejected[SF_VERDICTS];
};

struct sf_pipeline_options {
	struct sf_source *source; /* for its session and machine; only sf_pipeline_run() reads it */
	struct sf_sink *sink;
	/* For every event. It is refused if no event has one of its fields. */
	const struct sf_filter *filter;
	/* Or, in its place, one for each of the first nr_event_filters events. */
	struct sf_event_filter *event_filters;
	size_t nr_event_filters;
	/* If set, a filter on event alone, which hides the others that are of @selected_kinds. */
	const struct sf_filter *selection;
	u32 selected_kinds; /* a bit for each enum sf_kind */
	/* What to call the work in a progress line on a terminal; NULL for no such line. */
	const char *progress;
	/* The sink gets one event for those of a hybrid CPU that the filter names together. */
	bool joins_cores;
	/* The sink shows each record, so it takes no note to see which lack a name. */
	bool lists_records;
};

/* Binds the filters. *@opened is to be freed even if that fails. */
int sf_pipeline_open(const struct sf_pipeline_options *options, struct sf_pipeline **opened,
		     struct sf_error *err);
/* Takes the next record, in time order. What a filter drops reaches the sink as tallies. */
int sf_pipeline_push(struct sf_pipeline *pipeline, struct sf_record *record, struct sf_error *err);
/* Is shown a span at its start. If the filter keeps it, the records in it get its name. */
void sf_pipeline_foresee(struct sf_pipeline *pipeline, struct sf_record *span);
/* Brings the events' counts up to date and flushes the sink. More records may follow. */
int sf_pipeline_flush(struct sf_pipeline *pipeline, struct sf_error *err);
/* SF_HAS_*: what its filters read. */
u64 sf_pipeline_needs(const struct sf_pipeline *pipeline);
/* How many records of @event its own filter has rejected. */
u64 sf_pipeline_rejected(const struct sf_pipeline *pipeline, const struct sf_event *event);
/* To go with sf_session_forget_frames(). */
void sf_pipeline_forget_frames(struct sf_pipeline *pipeline);
/*
 * Finishes the sink; with @damaged, as a recording that was cut off. A filter that kept nothing
 * gets a warning that names the term at fault.
 */
int sf_pipeline_finish(struct sf_pipeline *pipeline, bool damaged, struct sf_error *err);
void sf_pipeline_free(struct sf_pipeline *pipeline);

SF_DEFINE_CLEANUP(struct sf_pipeline *, sf_pipeline_free)

/* Pushes all of the source and finishes. A damaged source is finished too, and gives -EBADMSG. */
int sf_pipeline_run(const struct sf_pipeline_options *options, struct sf_error *err);

#endif
