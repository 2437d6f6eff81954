/* SPDX-License-Identifier: LGPL-2.1 */
/* From perf's event syntax to perf_event_attr. Only tracepoints need privilege, for tracefs. */
#ifndef SF_EVENT_EVENT_H
#define SF_EVENT_EVENT_H

#include <linux/perf_event.h>

#include "base/cpus.h"
#include "base/error.h"
#include "model/session.h"

enum sf_event_class {
	SF_CLASS_OCCURRENCE, /* software events other than the clocks */
	SF_CLASS_CLOCK,	     /* cpu-clock and task-clock */
	SF_CLASS_TRACEPOINT,
	SF_CLASS_BREAKPOINT,
	SF_CLASS_HARDWARE, /* generic, cache, raw and sysfs PMU events not named below */
	SF_CLASS_IBS_OP,   /* also precise cycles on AMD, which the kernel hands to IBS */
	SF_CLASS_IBS_FETCH,
	SF_CLASS_INTEL_PT,
	SF_CLASS_OFFCPU,
	SF_CLASS_PROBE, /* of these two, only the name is known here; see probe/ */
	SF_CLASS_SPAN,
};

enum sf_call_graph {
	SF_CALL_GRAPH_UNSET,
	SF_CALL_GRAPH_NONE,
	SF_CALL_GRAPH_FP,
	SF_CALL_GRAPH_DWARF,
	SF_CALL_GRAPH_WHOLE, /* -g: by whichever means the event has */
};

/* One event to open. One name may give several: a tracepoint glob, or a hybrid CPU's two PMUs. */
struct sf_event_spec {
	char *name; /* as typed, or as perf names what it expands to */
	enum sf_event_class class;
	/*
	 * type, config*, bp_*, precise_ip, pinned, exclusive and exclude_*; sample_period and freq
	 * if a term set them; and in sample_type what the event implies, as mem-loads does.
	 */
	struct perf_event_attr attr;
	struct perf_event_attr core_attr; /* with @may_leave_ibs: what it is without IBS */
	bool may_leave_ibs;		  /* it is IBS only because of :P */
	bool precise_max;		  /* :P, so lower precise_ip until the kernel accepts it */
	bool explicit_mode;		  /* the user chose among :u, :k and :h */
	bool counts_only;   /* a group leader that is not sampled, such as mem-loads-aux */
	bool group_member;  /* its leader is the nearest earlier event without this flag */
	bool cpu_wide_only; /* its PMU cannot follow a task */
	bool absent;	    /* its PMU is missing: @fields is valid, @attr is not */
	bool has_cpus;	    /* its PMU covers only @cpus */
	struct sf_cpus cpus;
	enum sf_call_graph call_graph; /* from a call-graph= term */
	u32 stack_size;		       /* from a stack-size= term, or 0 */

	/* Filter text that must be ANDed on, or NULL: for mem-loads on IBS, "mem_op == load". */
	char *implied_filter;
	u64 fields;	    /* SF_HAS_*: what its samples can have, if asked */
	u64 sparse;	    /* those of @fields that are mostly empty */
	const char *advice; /* what to use instead of a sparse field */
	const char *unit;   /* of its period */
	enum sf_raw_kind raw;
	char *system; /* of a tracepoint */
	char *format; /* the text of a tracepoint's format file */
	char *pmu;    /* its directory in sysfs, where it came from one; else NULL */
};

struct sf_event_specs {
	struct sf_event_spec *at;
	size_t count;
	size_t room;
	/*
	 * Set by the caller: accept IBS, Intel PT and memory events even if this machine lacks
	 * their PMU, and mark them absent.
	 */
	bool any_machine;
};

/* Whether BPF programs in hooks make its records, so that it has no perf event of its own. */
static inline bool sf_event_is_hooked(const struct sf_event_spec *spec)
{
	return spec->class >= SF_CLASS_OFFCPU;
}

static inline bool sf_event_is_ibs(const struct sf_event_spec *spec)
{
	return spec->class == SF_CLASS_IBS_OP || spec->class == SF_CLASS_IBS_FETCH;
}

/* Whether it needs a counter of the hardware's, which it may have to share. */
static inline bool sf_event_takes_counter(const struct sf_event_spec *spec)
{
	return spec->class == SF_CLASS_HARDWARE || sf_event_is_ibs(spec);
}

/* Appends the events of one -e argument; after a failure, none. */
int sf_event_parse(struct sf_event_specs *specs, const char *text, struct sf_error *err);
void sf_event_specs_release(struct sf_event_specs *specs);

/* What to record without -e: "cycles:P" if a PMU samples cycles, else "cpu-clock". */
const char *sf_event_default(void);

/*
 * Takes an event that may_leave_ibs back to the core's PMU if IBS is @unwanted or cannot have the
 * @period (0 for a frequency), unless only IBS gives what the recording @needs (SF_HAS_*).
 */
int sf_event_settle_ibs(struct sf_event_spec *spec, u64 period, u64 needs, bool unwanted,
			struct sf_error *err);
/* The precise_ip below which its samples would lack what it is for. */
unsigned int sf_event_least_precise(const struct sf_event_spec *spec);

/* The name of one of the kernel's own software and hardware events, or NULL. */
const char *sf_event_generic_name(const struct perf_event_attr *attr);
/* What the period of a generic hardware event counts; "events" for any other. */
const char *sf_event_hardware_unit(const struct perf_event_attr *attr);

/* Refuses a fixed @period that the hardware would reject or round. */
int sf_event_check_period(const struct sf_event_spec *spec, u64 period, struct sf_error *err);

/* Fills @err for perf_event_open()'s @error, where the event itself is the cause. */
int sf_event_open_error(const struct sf_event_spec *spec, int error, struct sf_error *err);

/* Describes @spec in @session, a tracepoint's format included, so that a filter can bind to it. */
int sf_event_describe(const struct sf_event_spec *spec, struct sf_session *session,
		      struct sf_event **event, struct sf_error *err);

/* The CPU as struct sf_origin names it, or $PERF_CPUID. The caller frees it. NULL if unknown. */
char *sf_event_cpuid(void);

#endif
