/* SPDX-License-Identifier: LGPL-2.1 */
/* From options and the kernel's features to attributes and programs. It opens nothing. */
#ifndef SF_PLAN_PLAN_H
#define SF_PLAN_PLAN_H

#include "base/out.h"
#include "files/spool/records.h"
#include "filter/code.h"
#include "host/host.h"
#include "messages.h"
#include "record/plan/aux.h"
#include "record/plan/options.h"
#include "record/plan/rings.h"

struct sf_event_plan {
	const struct sf_event_spec *spec;
	struct sf_event *event; /* in the plan's session, with all that it could record */
	struct sf_filter *filter;
	struct sf_bound_filter *bound; /* NULL without a filter */
	enum sf_path path;
	enum sf_call_graph graph;
	bool copies_stack; /* its program sends the live stack with each record */
	bool copies_waker;
	bool from_registers; /* the access is derived from those of IBS */
	bool throttled_with_group;
	u64 fields;		       /* SF_HAS_*: what is recorded */
	struct perf_event_attr attr;   /* of the event that samples */
	struct perf_event_attr layout; /* of the samples in the ring */
	u32 ring; /* the index of the event whose rings it writes to; that one has the sizes */
	bool shares_ring;
	u64 ring_bytes;
	u64 history_bytes; /* what a flight recorder keeps of each CPU */
	bool cpu_wide;
	bool follows;			/* it sees every task, and a program picks the target's */
	bool fixed_uid;			/* its tasks can have no uid but ours */
	const struct sf_cgroup *cgroup; /* or NULL */
	u64 kernel_terms;		/* bit n: the kernel decides the filter's term n */
	u64 dropping_terms; /* and here it can drop at least some of what that rejects */
	char *ftrace_filter;
	struct sf_bpf_code code;
	struct sf_sample_config config;
	const struct sf_probes *probes; /* or NULL */
	bool by_return;			/* a return probe stands for the probes on its ends */
};

struct sf_plan {
	const struct sf_record_options *options;
	const struct sf_host *host;
	struct sf_session session;
	/* Those of the options, in their order, and then the one for tasks and mappings. */
	SF_VEC(struct sf_event_plan) events;
	struct sf_filter *trigger;
	struct sf_code_tests code_tests;
	struct sf_aux_plan aux;
	struct sf_ring_plan rings;
	struct sf_cpus cpus; /* to sample */
	bool inherit;
	/* Events watch whole CPUs for the tasks of -p or -u, wherever a program can pick those. */
	bool follows;
	struct sf_followed_user user;
};

/* @options and @kernel must outlive the plan, which needs releasing after a failure too. */
int sf_plan_make(struct sf_plan *plan, const struct sf_record_options *options,
		 const struct sf_host *host, struct sf_error *err);
void sf_plan_release(struct sf_plan *plan);

/* What --dry-run prints. */
void sf_plan_print(const struct sf_plan *plan, struct sf_out *out);

/* SF_HAS_*: what a BPF filter can read of @spec's samples on every kernel. */
u64 sf_plan_kernel_fields(const struct sf_event_spec *spec);

/* SF_HAS_*: the fields with names of which BPF can rule some values out, where @spec has them. */
u64 sf_plan_code_fields(const struct sf_event_spec *spec);

/* Whether the probes of @event go into every process that maps their file, not just the target's.
 */
bool sf_plan_probes_everywhere(const struct sf_plan *plan, const struct sf_event_plan *event);
/* Whether any program reads the tables of code-tables.h. */
bool sf_plan_has_code_tables(const struct sf_plan *plan);

/* How many events @threads would take if each had its own, on each CPU. */
u64 sf_plan_task_events(const struct sf_plan *plan, size_t threads);

/* Whether @event is opened on @cpu, which is present. */
bool sf_plan_covers(const struct sf_plan *plan, const struct sf_event_plan *event, int cpu);

/* Whether the event's count is exactly the number of samples that it should have given. */
bool sf_plan_counts_samples(const struct sf_event_plan *event);

static inline bool sf_plan_owns_ring(const struct sf_event_plan *event)
{
	return event->ring == event->event->index && !event->spec->counts_only;
}

static inline const struct sf_event_plan *sf_plan_side_band(const struct sf_plan *plan)
{
	return &plan->events.at[plan->events.count - 1];
}

#endif
