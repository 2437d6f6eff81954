/* SPDX-License-Identifier: LGPL-2.1 */
/* Each report is a sink, whose finish(), and flush() if it has one, print it for all records so
 * far. */
#ifndef SF_REPORT_REPORT_H
#define SF_REPORT_REPORT_H

#include "model/stream.h"
#include "output/aggregate/options.h"

/* @session and @options must outlive the sink. */
typedef int sf_report_fn(struct sf_session *session, const struct sf_report_options *options,
			 struct sf_sink **sink, struct sf_error *err);

sf_report_fn sf_report_profile;
sf_report_fn sf_report_offcpu;
sf_report_fn sf_report_stat;
sf_report_fn sf_report_mem;
sf_report_fn sf_report_irq;
sf_report_fn sf_report_span;
sf_report_fn sf_report_timeline;
sf_report_fn sf_report_annotate;

static inline bool sf_is_memory_event(const struct sf_event *event)
{
	return event->kind == SF_KIND_SAMPLE &&
	       event->fields & (SF_HAS_DATA_SRC | SF_HAS_ADDR | SF_HAS_WEIGHT);
}

/* Prints to standard error each event's counts, warnings about loss, and any "wrote @output". */
void sf_report_summary(const struct sf_session *session, const char *output);

#endif
