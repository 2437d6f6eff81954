/* SPDX-License-Identifier: LGPL-2.1 */
/* What record has been asked for, with every name in it looked up. */
#ifndef SF_PLAN_OPTIONS_H
#define SF_PLAN_OPTIONS_H

#include "event/event.h"
#include "host/cgroup.h"
#include "probe/probes.h"
#include "pt/address-filter.h"

#define SF_FREQ_MAX (~0ULL)

/* A --filter, and the events from @first up to @end that it binds to. */
struct sf_filter_option {
	const char *text;
	size_t first;
	size_t end;
};

struct sf_trace_option {
	struct sf_event_specs events;
	char *filter; /* in ftrace's syntax, or NULL */
};

/* What standard output shows while the recording runs. */
enum sf_view {
	SF_VIEW_NONE,
	SF_VIEW_STREAM,
	SF_VIEW_LIVE, /* the table that suits the events */
	SF_VIEW_SAMPLES,
	SF_VIEW_OFFCPU,
	SF_VIEW_MEM,
};

/* Constant strings are borrowed from the command line, and NULL or 0 stands for "not given". */
struct sf_record_options {
	struct sf_event_specs events;
	SF_VEC(struct sf_filter_option) filters;
	SF_VEC(struct sf_trace_option) traces;
	SF_VEC(struct sf_cgroup *) event_cgroups; /* by event; NULL for none */
	SF_VEC(struct sf_probes) probes;	  /* by event */
	struct sf_address_filter address_filter;
	u64 period;
	u64 freq;
	u64 wants; /* SF_HAS_*: what to record of each event that has it */
	enum sf_call_graph call_graph;
	u32 stack_size;
	u64 min_wait; /* nanoseconds */
	bool waker_stack;
	bool only_in_spans; /* the other events keep only what lies in a kept span */

	bool all_cpus;
	bool no_inherit;
	bool descendants;
	size_t nr_threads; /* that -p or -u names, as far as is known before the recording */
	char *cpus;
	char *pids;
	char *tids;
	const char *cgroups;
	const char *user;
	u32 uid; /* of that user */
	char **command;

	const char *output; /* NULL if no file is written */
	u64 ring_bytes;
	u64 aux_bytes;
	const char *itrace;
	u64 max_size;
	u64 delay; /* nanoseconds */
	bool switches;
	u64 switch_time; /* nanoseconds */
	u64 switch_size;
	u64 max_files;
	enum sf_view view;
	const char *sort;
	bool json;
	const char *trigger;
	u64 trigger_after; /* nanoseconds */
	u64 trigger_count;
	bool overwrite;
	bool quiet;
	bool dry_run;
};

/* The intel_pt event, or NULL. */
const struct sf_event_spec *sf_record_options_intel_pt(const struct sf_record_options *options);

bool sf_record_options_have_spans(const struct sf_record_options *options);

static inline bool sf_filter_option_binds(const struct sf_filter_option *filter, size_t event)
{
	return event >= filter->first && event < filter->end;
}

/* Whether @filter is an address filter of the event at @index, rather than an expression. */
bool sf_filter_option_has_addresses(const struct sf_record_options *options,
				    const struct sf_filter_option *filter, size_t index);

/* Whether -p, -t or -u was given. */
bool sf_record_options_name_tasks(const struct sf_record_options *options);
/* Whether the events watch whole CPUs, not tasks. */
bool sf_record_options_cpu_wide(const struct sf_record_options *options);
/* Whether they watch the command, which otherwise only sets how long the recording lasts. */
bool sf_record_options_follow_command(const struct sf_record_options *options);

#endif
