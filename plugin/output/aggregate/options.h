/* SPDX-License-Identifier: LGPL-2.1 */
/* How a report groups and prints its rows. */
#ifndef SF_AGGREGATE_OPTIONS_H
#define SF_AGGREGATE_OPTIONS_H

#include "base/out.h"
#include "model/session.h"

/* What --mem and the sort keys cacheline and page assume, if a sample does not say. */
#define SF_LINE_SIZE	       64
#define SF_SMALLEST_PAGE_SHIFT 12

enum sf_graph {
	SF_GRAPH_NONE,
	SF_GRAPH_CALLERS, /* under each row, who called it */
	SF_GRAPH_CALLEES, /* or what it called */
};

/* A function's children share counts every record that has it anywhere on the stack. */
enum sf_children {
	SF_CHILDREN_SHOWN,  /* the default: a column, if there are stacks */
	SF_CHILDREN_RANKED, /* --children: rows are sorted by it */
	SF_CHILDREN_HIDDEN, /* --no-children */
};

struct sf_report_options {
	struct sf_out *out; /* the verb flushes it */
	const char *sort;   /* keys with commas between, or NULL for the report's own */
	bool json;
	bool color;
	bool idle;	   /* text has the threads that never ran too */
	bool narrows_time; /* a filter reads the time, so --timeline need not cover the recording */
	bool has_percent_limit;
	enum sf_children children;
	enum sf_graph graph;
	double percent_limit; /* rows with a smaller share are left out */
	u64 top;	      /* how many rows a table has at most; 0 for no limit */
	u32 width;	      /* of the terminal that it is for; else 0 */
	u32 height;

	u64 step;	      /* of --timeline; 0 to choose one */
	const char *function; /* of --annotate */
	const char *symfs;
};

#endif
