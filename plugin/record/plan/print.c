// SPDX-License-Identifier: LGPL-2.1
/* The plan in words, for --dry-run. */
#include "record/plan/plan.h"

static const char *const path_words[] = {
	[SF_PATH_PLAIN] = "the event writes every sample",
	[SF_PATH_FTRACE] = "ftrace's filter drops samples in the kernel",
	[SF_PATH_PASS] = "a BPF program drops samples in the kernel, and the event writes the rest",
	[SF_PATH_EMIT] = "a BPF program drops samples in the kernel, and sends the rest",
	[SF_PATH_OFFCPU] = "BPF programs measure waits, drop them in the kernel, and send the rest",
	[SF_PATH_PROBE] = "a BPF program drops hits in the kernel, and sends the rest",
	[SF_PATH_SPAN] = "BPF programs measure spans, drop them in the kernel, and send the rest",
};

/* By bit number in sample_type. */
static const char *const type_words[] = {
	"IP",
	"TID",
	"TIME",
	"ADDR",
	"READ",
	"CALLCHAIN",
	"ID",
	"CPU",
	"PERIOD",
	"STREAM_ID",
	"RAW",
	"BRANCH_STACK",
	"REGS_USER",
	"STACK_USER",
	"WEIGHT",
	"DATA_SRC",
	"IDENTIFIER",
	"TRANSACTION",
	"REGS_INTR",
	"PHYS_ADDR",
	"AUX",
	"CGROUP",
	"DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE",
	"WEIGHT_STRUCT",
};

static void print_line(struct sf_out *out, const char *label, const char *text)
{
	sf_out_printf(out, "%-16s", label);
	sf_out_text(out, text, strlen(text));
	sf_out_char(out, '\n');
}

static void print_type(struct sf_out *out, const char *label, u64 type)
{
	sf_out_printf(out, "%-16s%s", label, type ? "" : "0\n");
	for (size_t bit = 0; bit < ARRAY_SIZE(type_words); bit++)
		if (type >> bit & 1)
			sf_out_printf(out, "%s%c", type_words[bit], type >> bit > 1 ? '|' : '\n');
}

static void print_attr(struct sf_out *out, const struct perf_event_attr *attr)
{
	const struct {
		const char *name;
		u64 value;
	} extras[] = {
		{ "config1", attr->config1 },		{ "config2", attr->config2 },
		{ "bp_type", attr->bp_type },		{ "precise_ip", attr->precise_ip },
		{ "exclude_user", attr->exclude_user }, { "exclude_kernel", attr->exclude_kernel },
		{ "exclude_hv", attr->exclude_hv },	{ "exclude_guest", attr->exclude_guest },
		{ "exclude_host", attr->exclude_host }, { "inherit", attr->inherit },
	};

	sf_out_printf(out, "%-16stype=%u config=%#llx", "  attr", attr->type, attr->config);
	sf_out_printf(out, " %s=%llu", attr->freq ? "freq" : "period", attr->sample_period);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++)
		if (extras[i].value)
			sf_out_printf(out, extras[i].value > 9 ? " %s=%#llx" : " %s=%llu",
				      extras[i].name, extras[i].value);
	sf_out_char(out, '\n');
	print_type(out, "  sample_type", attr->sample_type);
}

static void print_scope(struct sf_out *out, const struct sf_event_plan *event)
{
	if (event->follows)
		print_line(out, "  opened for", "each CPU; a BPF program picks the target's tasks");
	else
		print_line(out, "  opened for", event->cpu_wide ? "each CPU" : "each task and CPU");
	if (event->spec->has_cpus) {
		sf_cleanup(free) char *cpus = sf_cpus_format(&event->spec->cpus);

		print_line(out, "  its CPUs", cpus);
	}
	if (event->cgroup)
		print_line(out, "  cgroup", event->cgroup->directory);
	if (event->spec->group_member)
		print_line(out, "  group", "with the event above");
}

static void print_probes(struct sf_out *out, const struct sf_plan *plan,
			 const struct sf_event_plan *event)
{
	sf_vec_for_each(probe, &event->probes->all) {
		const struct sf_probe_config *config = &probe->config;
		sf_cleanup(free) char *place =
			probe->type == SF_PROBE_USER ?
				sf_format("%s at offset %#llx%s", probe->name, probe->offset,
					  probe->semaphore ? ", with a semaphore" : "") :
				sf_strdup(probe->name);

		if (config->starts || !config->ends)
			print_line(out, config->starts ? "  starts at" : "  probe", place);
		if (config->ends && !event->by_return)
			print_line(out, "  ends at", place);
	}
	if (event->by_return)
		print_line(out, "  ends at", "a return probe");
	if (event->probes->fds.count)
		print_line(out, "  placed in",
			   sf_plan_probes_everywhere(plan, event) ?
				   "every process that maps the file" :
				   "the target's processes");
}

static void print_size(struct sf_out *out, const char *label, u64 bytes)
{
	if (bytes)
		sf_out_printf(out, "%-16s%llu KiB a CPU\n", label, bytes / 1024);
}

static void print_ring(struct sf_out *out, const struct sf_plan *plan,
		       const struct sf_event_plan *event)
{
	if (!sf_plan_owns_ring(event))
		print_line(out, "  shares ring", plan->events.at[event->ring].spec->name);
	print_size(out, "  ring", event->ring_bytes);
	print_size(out, "  history", event->history_bytes);
}

static void print_aux(struct sf_out *out, const struct sf_plan *plan)
{
	const char *ranges = plan->options->address_filter.text;

	print_line(out, "  path", "the processor writes a trace, which is decoded at the end");
	print_size(out, "  AUX ring", plan->aux.ring_bytes);
	if (ranges)
		print_line(out, "  in hardware", ranges);
}

static void print_stack(struct sf_out *out, const struct sf_event_plan *event)
{
	if (event->copies_stack)
		print_line(out, "  user stack", "the program copies its live part");
	else if (event->layout.sample_stack_user)
		sf_out_printf(out, "%-16sthe kernel copies %u bytes\n", "  user stack",
			      event->layout.sample_stack_user);
	else if (event->fields & SF_HAS_STACK)
		print_line(out, "  user stack", "the kernel follows frame pointers");
}

static void print_term(struct sf_out *out, const struct sf_event_plan *event, size_t term)
{
	const char *text = sf_bound_filter_term_text(event->bound, term);
	bool decides = event->kernel_terms >> term & 1, drops = event->dropping_terms >> term & 1;
	sf_cleanup(free) char *rest = sf_format("%s, on what could not be ruled out there", text);

	if (decides || drops)
		print_line(out, "  in the kernel", text);
	if (!decides)
		print_line(out, "  in user space", drops ? rest : text);
}

static void print_event(struct sf_out *out, const struct sf_plan *plan,
			const struct sf_event_plan *event)
{
	print_line(out, "event", event->spec->name);
	if (!sf_path_is_hooked(event->path))
		print_attr(out, &event->attr);
	if (event->probes)
		print_probes(out, plan, event);
	print_scope(out, event);
	if (event->spec->counts_only)
		return;
	if (event->spec == plan->aux.spec)
		print_aux(out, plan);
	else if (sf_path_uses_bpf(event->path) && !sf_path_is_hooked(event->path) &&
		 !event->dropping_terms)
		print_line(out, "  path",
			   "a BPF program sees each sample, and its filter drops none");
	else
		print_line(out, "  path", path_words[event->path]);
	if (sf_path_sends(event->path))
		print_type(out, "  when kept", event->layout.sample_type);
	print_ring(out, plan, event);
	print_stack(out, event);
	for (size_t term = 0; event->bound && term < sf_bound_filter_terms(event->bound); term++)
		print_term(out, event, term);
}

void sf_plan_print(const struct sf_plan *plan, struct sf_out *out)
{
	sf_vec_for_each(event, &plan->events)
		if (event != sf_plan_side_band(plan))
			print_event(out, plan, event);
	sf_vec_for_each(trace, &plan->options->traces) {
		sf_vec_for_each(spec, &trace->events)
			print_line(out, "ftrace event", spec->name);
		if (trace->filter)
			print_line(out, "  in the kernel", trace->filter);
	}
	print_size(out, "ftrace buffer", plan->rings.ftrace);
	print_size(out, "  history", plan->rings.ftrace_history);
	print_size(out, "side band", sf_plan_side_band(plan)->ring_bytes);
	sf_out_printf(out, "%-16s%llu MiB in total\n", "all rings",
		      sf_round_up(plan->rings.total, 1 << 20) >> 20);
	sf_out_printf(out, "%-16sup to %llu MiB, while the recorder is behind\n", "backlog",
		      2 * plan->rings.backlog >> 20);
	print_line(out, "output", plan->options->output ?: "none");
}
