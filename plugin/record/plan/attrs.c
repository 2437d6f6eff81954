// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/attrs.h"

#include <time.h>

#include "model/fields.h"

#define DEFAULT_FREQ	   4000
#define DEFAULT_STACK_SIZE 8192
#define MIN_CLOCK_PERIOD   10000 /* nanoseconds */

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Batched PEBS records skip the program. Asking for a wakeup by count turns batching off. */
#define WAKEUP_SAMPLES 256

/* The registers that unwinding can need, as perf numbers them. */
#if defined(__x86_64__)
#define UNWIND_REGS 0xff0fffULL
#elif defined(__i386__)
#define UNWIND_REGS 0xfffULL
#elif defined(__aarch64__)
#define UNWIND_REGS 0x1ffffffffULL
#else
#define UNWIND_REGS 0ULL
#endif

/* A leaf function's caller is in arm64's link register, which no frame pointer leads to. */
#if defined(__aarch64__)
#define LEAF_REGS (1ULL << 30)
#else
#define LEAF_REGS 0ULL
#endif

u64 sf_attrs_implied_fields(const struct sf_event_spec *spec)
{
	return sf_fields_of_sample_type(spec->attr.sample_type) |
	       (spec->class == SF_CLASS_TRACEPOINT ? SF_HAS_RAW : 0);
}

static bool samples_each_by_default(const struct sf_event_plan *event)
{
	enum sf_event_class class = event->spec->class;

	return class == SF_CLASS_TRACEPOINT || class == SF_CLASS_BREAKPOINT ||
	       class == SF_CLASS_INTEL_PT || (class == SF_CLASS_OCCURRENCE && event->bound);
}

static void set_frequency(const struct sf_plan *plan, struct sf_event_plan *event, u64 asked)
{
	u64 freq = sf_min(asked ?: DEFAULT_FREQ, sf_max(plan->host->max_rate, 1));

	if (asked > freq && asked != SF_FREQ_MAX)
		sf_warn("%s samples at %llu Hz, the most that kernel.perf_event_max_sample_rate allows",
			event->spec->name, freq);
	/*
	 * The kernel would make the same fixed period of it; knowing it lets us count the skipped.
	 */
	event->attr.freq = event->spec->class != SF_CLASS_CLOCK;
	event->attr.sample_freq = event->attr.freq ? freq : NSEC_PER_SEC / freq;
}

int sf_attrs_set_rate(const struct sf_plan *plan, struct sf_event_plan *event, struct sf_error *err)
{
	const struct sf_event_spec *spec = event->spec;
	u64 period = plan->options->period, freq = plan->options->freq;

	event->attr = spec->attr;
	if (spec->class == SF_CLASS_PROBE)
		event->attr.sample_period = 1;
	if (spec->counts_only || sf_event_is_hooked(spec))
		return 0;
	if (spec->attr.sample_period) {
		freq = spec->attr.freq ? spec->attr.sample_freq : 0;
		period = spec->attr.freq ? 0 : spec->attr.sample_period;
	}
	if (!period && (freq || !samples_each_by_default(event))) {
		set_frequency(plan, event, freq);
		return 0;
	}
	/* The kernel would use its least all the same, and the samples between would look lost. */
	if (spec->class == SF_CLASS_CLOCK && period < MIN_CLOCK_PERIOD) {
		period = MIN_CLOCK_PERIOD;
		sf_warn("%s samples every %llu ns, the least that its timer allows", spec->name,
			period);
	}
	event->attr.sample_period = period ?: 1;
	return sf_event_check_period(spec, event->attr.sample_period, err);
}

static int add_stack(const struct sf_plan *plan, struct sf_event_plan *event, struct sf_error *err)
{
	const struct sf_event_spec *spec = event->spec;
	struct perf_event_attr *layout = &event->layout;

	layout->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Newer kernels refuse to walk their own stack for a user who may not sample them. */
	layout->exclude_callchain_kernel = !plan->host->kernel_mode;
	layout->sample_max_stack = sf_min(plan->host->max_stack, UINT16_MAX);
	if (event->copies_stack || event->copies_waker)
		layout->sample_max_stack = sf_min(layout->sample_max_stack, SF_COPY_KERNEL_FRAMES);
	layout->exclude_callchain_user = event->copies_stack || event->graph == SF_CALL_GRAPH_DWARF;
	if (event->graph == SF_CALL_GRAPH_DWARF && !UNWIND_REGS)
		return sf_fail_usage(err, "--call-graph dwarf works on x86 and arm64 only; use -g");
	if (event->graph == SF_CALL_GRAPH_FP && LEAF_REGS) {
		layout->sample_type |= PERF_SAMPLE_REGS_USER;
		layout->sample_regs_user = LEAF_REGS;
	}
	if (event->graph == SF_CALL_GRAPH_FP || event->copies_stack || !UNWIND_REGS)
		return 0;
	layout->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	layout->sample_regs_user = UNWIND_REGS;
	/* For -g, sf_rings_plan() makes it as large as the ring can take. */
	layout->sample_stack_user = DEFAULT_STACK_SIZE;
	if (event->graph == SF_CALL_GRAPH_DWARF)
		layout->sample_stack_user = spec->stack_size		      ?:
						    plan->options->stack_size ?:
										DEFAULT_STACK_SIZE;
	return 0;
}

bool sf_attrs_is_paced(const struct sf_event_plan *event)
{
	return event->attr.freq || (event->spec->class == SF_CLASS_CLOCK &&
				    event->attr.sample_period >= NSEC_PER_SEC / DEFAULT_FREQ);
}

static void set_common(const struct sf_plan *plan, struct sf_event_plan *event, bool from_exec)
{
	struct perf_event_attr *attr = &event->attr;

	attr->disabled = !event->spec->group_member;
	attr->enable_on_exec = attr->disabled && from_exec && !event->cpu_wide;
	attr->inherit = plan->inherit && !event->cpu_wide;
	attr->read_format = plan->host->counts_lost ? PERF_FORMAT_LOST : 0;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

/*
 * With a fixed period, asking for PERF_SAMPLE_PERIOD makes a software event sample every
 * occurrence. For a tracepoint at period 1 that is the point: some count nanoseconds, not
 * occurrences.
 */
static bool needs_period(const struct sf_event_plan *event)
{
	return event->attr.freq ||
	       (event->spec->class == SF_CLASS_TRACEPOINT && event->attr.sample_period == 1);
}

int sf_attrs_finish(const struct sf_plan *plan, struct sf_event_plan *event, struct sf_error *err)
{
	struct perf_event_attr *attr = &event->attr, *layout = &event->layout;
	bool sent = sf_path_sends(event->path);
	int ret = 0;

	set_common(plan, event,
		   sf_record_options_follow_command(plan->options) && !plan->options->delay);
	if (sf_event_takes_counter(event->spec))
		attr->read_format |= TIMES;
	if (attr->precise_ip && event->path == SF_PATH_PASS)
		attr->wakeup_events = WAKEUP_SAMPLES;
	if (sent) {
		/* Newer kernels build all that the event asks for before the program runs. */
		attr->sample_type = sf_fields_to_sample_type(event->config.reads & ~SF_HAS_CGROUP);
		*layout = (struct perf_event_attr){ .sample_type = SF_MESSAGE_TYPE };
		layout->freq = attr->freq;
		layout->sample_period = attr->sample_period;
	} else {
		attr->sample_type = SF_SAMPLE_HEAD | sf_fields_to_sample_type(event->fields) |
				    (needs_period(event) ? PERF_SAMPLE_PERIOD : 0) |
				    (event->from_registers ? PERF_SAMPLE_RAW : 0);
		*layout = *attr;
	}
	if (event->fields & SF_HAS_STACK)
		ret = add_stack(plan, event, err);
	if (!sent)
		*attr = *layout;
	return ret;
}

void sf_attrs_side_band(const struct sf_plan *plan, struct sf_event_plan *event, u64 fields)
{
	event->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		.mmap2 = 1,
		.ksymbol = 1,
		.mmap_data = !!(fields & SF_HAS_MAPPING),
		.build_id = plan->host->build_ids,
		.cgroup = (fields & SF_HAS_CGROUP) && plan->host->cgroups,
	};
	set_common(plan, event, sf_record_options_follow_command(plan->options));
	event->attr.read_format |= TIMES;
	event->layout = event->attr;
}
