/* SPDX-License-Identifier: LGPL-2.1 */
/* From a source to a sink: look up names, apply filters, and keep the counts. */
#ifndef SF_PIPELINE_PIPELINE_H
#define SF_PIPELINE_PIPELINE_H

#include "model/stream.h"

struct sf_filter;

/* One event's own filter, as a recording has them. */
struct sf_event_filter {
	const struct sf_filter *filter; /* NULL for none */
	/* By verdict. Starts as what the kernel dropped; the pipeline adds what it drops. */
	u64 rejected[SF_VERDICTS];
};

struct sf_pipeline {
	struct sf_source *source;
	struct sf_sink *sink;
	/* For every event. It is refused if no event has one of its fields. */
	const struct sf_filter *filter;
	/* Or, in its place, one for each of the first nr_event_filters events. */
	struct sf_event_filter *event_filters;
	size_t nr_event_filters;
	/* What to call the work in a progress line on a terminal; NULL for no such line. */
	const char *progress;
};

/*
 * Reads the source to its end and finishes the sink. What a filter drops reaches the sink as
 * tallies. A filter that kept nothing gets a warning that names the term at fault. A damaged source
 * still finishes the sink, as a recording that was cut off, and then gives -EBADMSG.
 */
int sf_pipeline_run(const struct sf_pipeline *pipeline, struct sf_error *err);

#endif
