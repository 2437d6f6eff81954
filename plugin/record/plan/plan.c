// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/plan.h"

#include "model/tables.h"
#include "record/plan/attrs.h"
#include "record/plan/program.h"

#define PAGE_SIZES (sf_fields_from(SF_FROM_PAGE_TABLES) & ~SF_HAS_PHYS_ADDR)
#define OF_ACCESS  (SF_HAS_ADDR | SF_HAS_DATA_SRC | SF_HAS_WEIGHT)
#define OF_WAITS   sf_fields_from(SF_FROM_WAIT)
#define IN_EVERY_RECORD                                                                        \
	(SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_IP |    \
	 SF_HAS_MODE | SF_HAS_FRAME | SF_HAS_PERIOD | OF_WAITS | SF_HAS_WAKER | SF_HAS_PROBE | \
	 SF_HAS_ARGS | SF_HAS_RETVAL | SF_HAS_SPAN)

/* Each costs a descriptor, and some kilobytes of the kernel's memory. */
#define MAX_TASK_EVENTS 16384

#define SCHED_STAT "name: sched_stat_"

static const struct sf_event_spec side_band_spec = { .name = SF_SIDE_BAND };

static int parse_filters(struct sf_plan *plan, struct sf_event_plan *event, size_t index,
			 struct sf_error *err)
{
	const struct sf_event_spec *spec = event->spec;
	int ret = 0;

	if (spec->implied_filter)
		ret = sf_filter_parse(&event->filter, spec->implied_filter, err);
	if (!ret && spec->class == SF_CLASS_OFFCPU && plan->options->min_wait) {
		sf_cleanup(free) char *text =
			sf_format("duration >= %lluns", plan->options->min_wait);

		ret = sf_filter_parse(&event->filter, text, err);
	}
	if (!ret && plan->options->only_in_spans && spec->fields & SF_HAS_SPAN)
		ret = sf_filter_parse(&event->filter, SF_IN_SPAN, err);
	sf_vec_for_each(option, &plan->options->filters)
		if (!ret && !spec->counts_only && sf_filter_option_binds(option, index) &&
		    !sf_filter_option_has_addresses(plan->options, option, index))
			ret = sf_filter_parse(&event->filter, option->text, err);
	if (!ret && event->filter)
		ret = sf_filter_bind(event->filter, event->event, SF_BIND_LIVE, &event->bound, err);
	if (!ret && event->bound)
		sf_bound_filter_warn_sparse(event->bound, spec->sparse, spec->advice);
	return ret;
}

/* SF_HAS_*: what the filter and the trigger read of @event. */
static int find_needs(const struct sf_plan *plan, const struct sf_event_plan *event, u64 *needs,
		      struct sf_error *err)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *trigger = NULL;
	int ret = 0;

	if (plan->trigger)
		ret = sf_filter_bind(plan->trigger, event->event, SF_BIND_FILE, &trigger, err);
	*needs = (trigger ? sf_bound_filter_needs(trigger) : 0) |
		 (event->bound ? sf_bound_filter_needs(event->bound) : 0);
	*needs &= event->spec->fields;
	return ret;
}

static int choose_fields(const struct sf_plan *plan, struct sf_event_plan *event, u64 needs,
			 struct sf_error *err)
{
	const struct sf_event_spec *spec = event->spec;
	enum sf_call_graph graph = spec->call_graph ?: plan->options->call_graph;
	u64 fields = IN_EVERY_RECORD | plan->options->wants | needs | sf_attrs_implied_fields(spec);

	event->graph = spec->class == SF_CLASS_OFFCPU && !graph ? SF_CALL_GRAPH_WHOLE : graph;
	if (event->graph >= SF_CALL_GRAPH_FP)
		fields |= SF_HAS_STACK;
	if (spec->class == SF_CLASS_OFFCPU)
		fields |= SF_HAS_UID;
	if (fields & (SF_HAS_MAPPING | SF_HAS_PHYS_ADDR | SF_HAS_DATA_PGSZ))
		fields |= SF_HAS_ADDR;
	/* Following data mappings costs the workload, so a filter on addr alone does without. */
	if ((plan->options->wants | sf_attrs_implied_fields(spec)) & SF_HAS_ADDR)
		fields |= SF_HAS_MAPPING;
	if (fields & (SF_HAS_WEIGHT | SF_HAS_WEIGHTS))
		fields |= SF_HAS_WEIGHT | SF_HAS_WEIGHTS;
	if (!plan->host->weight_struct)
		fields &= ~SF_HAS_WEIGHTS;
	event->fields = spec->counts_only ? 0 : fields & spec->fields;
	if ((needs & ~event->fields & SF_HAS_WEIGHTS) ||
	    ((event->fields & PAGE_SIZES) && !plan->host->page_sizes))
		return sf_fail(err, -EOPNOTSUPP,
			       "this kernel's samples have no %s; that needs Linux 5.12",
			       needs & SF_HAS_WEIGHTS ? "weight2 or weight3" : "page sizes");
	event->from_registers = spec->class == SF_CLASS_IBS_OP && event->fields & OF_ACCESS &&
				!plan->host->ibs_gives_access();
	if (event->from_registers && event->fields & SF_HAS_DATA_PGSZ)
		return sf_fail(
			err, -EOPNOTSUPP,
			"with IBS, data page sizes need Linux 6.1; -R shows page_size among the registers");
	if ((event->fields & SF_HAS_PHYS_ADDR) && !plan->host->kernel_mode)
		return sf_fail(err, -EACCES, "physical addresses need privilege; use sudo");
	return 0;
}

bool sf_plan_counts_samples(const struct sf_event_plan *event)
{
	const struct sf_event_spec *spec = event->spec;

	if (event->attr.freq || event->attr.sample_period != 1 ||
	    event->event->kind != SF_KIND_SAMPLE)
		return false;
	/* The sched_stat tracepoints count nanoseconds. */
	if (spec->class == SF_CLASS_TRACEPOINT)
		return strncmp(spec->format, SCHED_STAT, strlen(SCHED_STAT)) != 0;
	return spec->class == SF_CLASS_OCCURRENCE || spec->class == SF_CLASS_BREAKPOINT;
}

/*
 * ftrace's filter rejects before the event counts, so it matches "sample, then filter" only at
 * period 1, and only a twin that counts occurrences can tell what it dropped.
 */
static void plan_ftrace_filter(struct sf_event_plan *event)
{
	if (!event->bound || !sf_plan_counts_samples(event))
		return;
	event->ftrace_filter = sf_bound_filter_to_ftrace(event->bound, &event->kernel_terms);
	if (event->ftrace_filter)
		event->path = SF_PATH_FTRACE;
}

static int choose_path(struct sf_plan *plan, struct sf_event_plan *event, u64 needs,
		       struct sf_error *err)
{
	const struct sf_event_spec *spec = event->spec;
	bool bpf = plan->host->bpf;

	if (!bpf && sf_event_is_hooked(spec))
		return sf_fail(err, -EPERM, "%s needs BPF; %s",
			       spec->class == SF_CLASS_OFFCPU ? "offcpu" : spec->name,
			       sf_host_how_to_bpf());
	if (spec->class == SF_CLASS_SPAN && sf_record_options_intel_pt(plan->options))
		return sf_fail_usage(
			err,
			"a span cannot go with intel_pt, whose clock a BPF program cannot read; use -e uprobe: or -e usdt:");
	if (!bpf && event->follows)
		return sf_fail(
			err, -EPERM,
			"on this kernel %s can follow a task only through BPF; add -a, or %s",
			spec->name, sf_host_how_to_bpf());
	if (spec->class == SF_CLASS_OFFCPU)
		sf_plan_offcpu_program(plan, event);
	else if (sf_event_is_hooked(spec))
		sf_plan_probe_program(plan, event, needs);
	else if (spec->class == SF_CLASS_TRACEPOINT)
		plan_ftrace_filter(event);
	else if (bpf && sf_plan_kernel_fields(spec))
		sf_plan_sample_program(plan, event, needs);
	if (!(needs & SF_HAS_UID) || sf_path_uses_bpf(event->path))
		return 0;
	/* Without privilege only one's own tasks can be watched, and a setuid exec ends that. */
	event->fixed_uid = !plan->host->cpu_wide;
	if (event->fixed_uid)
		return 0;
	return sf_fail_usage(
		err,
		"only a BPF program can learn the uid and gid of a sample of %s, and %s; choose the tasks with -u USER",
		spec->name,
		bpf ? "one on a tracepoint would hide events from other tracers" :
		      "none can be loaded");
}

static int refuse_privilege(const struct sf_plan *plan, const char *what, int paranoid_needed,
			    struct sf_error *err)
{
	sf_cleanup(free) char *how = sf_host_how_to_perf(plan->host, paranoid_needed);

	return sf_fail(err, -EACCES, "%s is not allowed: %s", what, how);
}

static int restrict_to_user_mode(const struct sf_plan *plan, struct sf_event_plan *event,
				 struct sf_error *err)
{
	if (plan->host->kernel_mode || event->attr.exclude_kernel)
		return 0;
	if (event->spec->explicit_mode)
		return refuse_privilege(plan, "sampling the kernel", 1, err);
	event->attr.exclude_kernel = 1;
	event->attr.exclude_hv = 1;
	return 0;
}

static bool can_be_followed(const struct sf_event_spec *spec)
{
	return sf_plan_kernel_fields(spec) && !spec->counts_only &&
	       spec->class != SF_CLASS_BREAKPOINT;
}

/* The events of a group are opened for the same task or CPU. */
static bool group_can_be_followed(const struct sf_event_specs *specs, size_t index)
{
	while (index && specs->at[index].group_member)
		index--;
	do {
		if (!can_be_followed(&specs->at[index]))
			return false;
	} while (++index < specs->count && specs->at[index].group_member);
	return true;
}

/*
 * A task's own events count exactly and cost other tasks nothing, so they are used while they fit.
 */
static void choose_following(struct sf_plan *plan)
{
	const struct sf_record_options *options = plan->options;
	const struct sf_host *host = plan->host;
	bool later = options->user && plan->inherit;

	if (!host->bpf || !host->cpu_wide || sf_record_options_intel_pt(options))
		return;
	plan->follows = later || sf_plan_task_events(plan, options->nr_threads) >
					 sf_min(MAX_TASK_EVENTS, host->max_files / 2);
	if (later)
		plan->user = (struct sf_followed_user){ options->uid, getpid() };
}

u64 sf_plan_task_events(const struct sf_plan *plan, size_t threads)
{
	return (u64)threads * sf_cpus_count(&plan->host->present) *
	       (plan->options->events.count + 1);
}

static int plan_event(struct sf_plan *plan, size_t index, struct sf_error *err)
{
	const struct sf_event_spec *spec = &plan->options->events.at[index];
	struct sf_event_plan *event = sf_vec_add(&plan->events);
	bool cpu_wide = sf_record_options_cpu_wide(plan->options);
	u64 needs = 0;

	event->spec = spec;
	event->cpu_wide = cpu_wide || spec->cpu_wide_only || sf_event_is_hooked(spec) ||
			  (plan->follows && group_can_be_followed(&plan->options->events, index));
	event->follows = event->cpu_wide && !cpu_wide;
	event->throttled_with_group = spec->group_member && plan->host->throttles_groups();
	if (index < plan->options->event_cgroups.count)
		event->cgroup = plan->options->event_cgroups.at[index];
	if (index < plan->options->probes.count && plan->options->probes.at[index].all.count)
		event->probes = &plan->options->probes.at[index];
	return sf_event_describe(spec, &plan->session, &event->event, err) ?:
		       parse_filters(plan, event, index, err)		   ?:
		       find_needs(plan, event, &needs, err)		   ?:
		       sf_attrs_set_rate(plan, event, err)		   ?:
		       choose_fields(plan, event, needs, err)		   ?:
		       choose_path(plan, event, needs, err)		   ?:
		       restrict_to_user_mode(plan, event, err)		   ?:
		       sf_attrs_finish(plan, event, err);
}

/*
 * A return probe costs less than one on a return instruction. But a stack would end at it, and it
 * cannot see the end of a call that began before the recording.
 */
static void choose_return_probes(struct sf_plan *plan)
{
	bool allowed = sf_record_options_follow_command(plan->options) && !plan->options->delay &&
		       !plan->options->waker_stack;

	sf_vec_for_each(event, &plan->events)
		allowed &= !(event->fields & SF_HAS_STACK);
	sf_vec_for_each(event, &plan->events)
		event->by_return = allowed && event->probes && event->probes->may_return;
}

/*
 * A probe cannot be inherited: the kernel would look for its file's path in the memory of the
 * process that forks, and the fork would fail.
 */
bool sf_plan_probes_everywhere(const struct sf_plan *plan, const struct sf_event_plan *event)
{
	return !event->by_return && (plan->inherit || !event->follows);
}

static void warn_of_turns(const struct sf_plan *plan)
{
	size_t count = 0;

	sf_vec_for_each(event, &plan->events)
		count += event->spec->class == SF_CLASS_IBS_OP;
	if (count > 1)
		sf_warn("IBS samples for one event at a time, so these %zu will take turns; a single one takes loads and stores all the time: -d -e ibs_op// --filter 'mem_op in {load, store}'",
			count);
}

static void plan_side_band(struct sf_plan *plan)
{
	struct sf_event_plan *event;
	u64 fields = 0;

	sf_vec_for_each(other, &plan->events)
		fields |= other->fields;
	event = sf_vec_add(&plan->events);
	event->spec = &side_band_spec;
	event->event = sf_session_side_band(&plan->session);
	event->cpu_wide = sf_record_options_cpu_wide(plan->options) || plan->follows;
	sf_attrs_side_band(plan, event, fields);
}

static int describe_traces(struct sf_plan *plan, struct sf_error *err)
{
	u64 in_span = sf_record_options_have_spans(plan->options) ? SF_HAS_SPAN : 0;

	sf_vec_for_each(trace, &plan->options->traces) {
		sf_vec_for_each(spec, &trace->events) {
			struct sf_event *event;
			int ret = sf_event_describe(spec, &plan->session, &event, err);

			if (ret)
				return ret;
			event->kind = SF_KIND_TRACE;
			event->fields = SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM |
					SF_HAS_PROCESS | SF_HAS_RAW | in_span;
			event->filter = trace->filter ? sf_strdup(trace->filter) : NULL;
		}
	}
	/* They share one buffer, so what is lost of several belongs to none of them. */
	if (plan->session.events.count > plan->events.count + 1)
		sf_session_add_event(&plan->session, "ftrace", SF_KIND_GAP);
	return 0;
}

static int choose_cpus(struct sf_plan *plan, struct sf_error *err)
{
	const struct sf_cpus *present = &plan->host->present;
	const char *list = plan->options->cpus;

	if (!sf_cpus_count(present))
		return sf_fail(err, -ENOENT, "cannot list the CPUs; mount /sys");
	plan->cpus = *present;
	if (list && (sf_cpus_parse(&plan->cpus, list) || !*list))
		return sf_fail_usage(err, "-C takes a list such as 0-3,8, not '%s'", list);
	sf_cpus_for_each(cpu, &plan->cpus) {
		sf_cleanup(free) char *all = NULL;

		if (sf_cpus_has(present, cpu))
			continue;
		all = sf_cpus_format(present);
		return sf_fail_usage(err, "there is no CPU %d; this machine has %s", cpu, all);
	}
	return 0;
}

bool sf_plan_covers(const struct sf_plan *plan, const struct sf_event_plan *event, int cpu)
{
	/* A task can map its code, or end its life, on a CPU that is not sampled. */
	if (event == sf_plan_side_band(plan) || event->path == SF_PATH_OFFCPU ||
	    event->path == SF_PATH_SPAN)
		return true;
	return sf_cpus_has(&plan->cpus, cpu) &&
	       (!event->spec->has_cpus || sf_cpus_has(&event->spec->cpus, cpu));
}

int sf_plan_make(struct sf_plan *plan, const struct sf_record_options *options,
		 const struct sf_host *host, struct sf_error *err)
{
	int ret;

	*plan = (struct sf_plan){
		.options = options,
		.host = host,
		.inherit = !options->no_inherit && !options->tids,
		.session.origin.long_size = host->long_size,
		.session.origin.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
	};
	choose_following(plan);
	ret = choose_cpus(plan, err);
	if (!ret && options->trigger)
		ret = sf_filter_parse(&plan->trigger, options->trigger, err);
	for (size_t i = 0; !ret && i < options->events.count; i++)
		ret = plan_event(plan, i, err);
	if (ret)
		return ret;
	warn_of_turns(plan);
	choose_return_probes(plan);
	plan_side_band(plan);
	ret = sf_aux_plan(plan, err) ?: describe_traces(plan, err);
	if (!ret && plan->trigger)
		ret = sf_filter_check_session(plan->trigger, &plan->session, err);
	if (!ret && !host->perf)
		return refuse_privilege(plan, "sampling", 2, err);
	if (!ret && sf_plan_side_band(plan)->cpu_wide && !host->cpu_wide)
		return refuse_privilege(plan, "recording whole CPUs", 0, err);
	return ret ?: sf_rings_plan(plan, err);
}

void sf_plan_release(struct sf_plan *plan)
{
	sf_vec_for_each(event, &plan->events) {
		sf_bound_filter_free(event->bound);
		sf_filter_free(event->filter);
		free(event->code.insns);
		free(event->ftrace_filter);
	}
	free(plan->events.at);
	sf_filter_free(plan->trigger);
	sf_session_release(&plan->session);
	*plan = (struct sf_plan){ 0 };
}
