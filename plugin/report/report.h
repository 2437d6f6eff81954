/* SPDX-License-Identifier: LGPL-2.1 */
/* The reports. Each is a sink that prints when it finishes. */
#ifndef SF_REPORT_H
#define SF_REPORT_H

#include "core/out.h"
#include "core/stream.h"

enum sf_graph {
	SF_GRAPH_NONE,
	SF_GRAPH_CALLERS, /* under each row, who called it */
	SF_GRAPH_CALLEES, /* or what it called */
};

/* A function's children share counts every record that has it anywhere on the stack. */
enum sf_children {
	SF_CHILDREN_SHOWN, /* where there are stacks */
	SF_CHILDREN_RANKED,
	SF_CHILDREN_HIDDEN,
};

struct sf_report_options {
	struct sf_out *out; /* the verb flushes it */
	const char *sort;   /* keys with commas between, or NULL for the report's own */
	bool json;
	bool color;
	enum sf_children children;
	enum sf_graph graph;
	bool has_percent_limit;
	double percent_limit; /* rows with a smaller share are left out */
};

/* @session and @options must outlive the sink. */
typedef int sf_report_fn(struct sf_session *session, const struct sf_report_options *options,
			 struct sf_sink **sink, struct sf_error *err);

sf_report_fn sf_report_profile;
sf_report_fn sf_report_offcpu;
sf_report_fn sf_report_stat;
sf_report_fn sf_report_mem;
sf_report_fn sf_report_irq;

/* Prints to standard error each event's counts, any doubts, and that @output has been written. */
void sf_report_summary(const struct sf_session *session, const char *output);

#endif
