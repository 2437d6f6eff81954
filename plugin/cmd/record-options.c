// SPDX-License-Identifier: LGPL-2.1
#include "cmd/record-options.h"

#include <ctype.h>
#include <pwd.h>

#include "cmd/input.h"
#include "cmd/quantities.h"
#include "event/pmu.h"
#include "event/syntax.h"
#include "filter/filter.h"
#include "record/capture/target.h"

#define MAX_RING_BYTES	  (1ULL << 30)
#define MAX_STACK_SIZE	  65528
#define LEAST_SWITCH_TIME (10 * NSEC_PER_MSEC)

/* The options of perf record that users are likeliest to bring along, and what to do instead. */
static const struct sf_option perf_only[] = {
	{ 'b', "branch-any", .help = "record branch stacks with perf, and import the file" },
	{ 'j', "branch-filter", .help = "record branch stacks with perf, and import the file" },
	{ 'I', "intr-regs", .help = "registers are not stored" },
	{ 0, "user-regs",
	  .help = "registers are not stored; --call-graph dwarf takes what it needs" },
	{ 'k', "clockid",
	  .help = "the clock is always CLOCK_MONOTONIC, or perf's own with Intel PT" },
	{ 'S', "snapshot", .help = "use --overwrite and SIGUSR2" },
	{ 0, "switch-output-event", .help = "use --overwrite with --trigger" },
	{ 0, "switch-events", .help = "use -e offcpu, or --trace sched:sched_switch" },
	{ 's', "stat", .help = "every recording has its counts; see report --stat" },
	{ 'n', "no-samples", .help = "use perf stat to count" },
	{ 'r', "realtime", .help = "run the recorder under chrt" },
	{ 0, "all-user", .help = "add :u to each event" },
	{ 0, "all-kernel", .help = "add :k to each event" },
	{ 0, "per-thread", .help = "use -t, or -i" },
	{ 0, "exclude-perf", .help = "use --filter 'comm != \"trace-cmd-sampl\"'" },
	{ 0 },
};

struct parser {
	struct sf_record_options *options;
	size_t first_of_last; /* the first event of the latest -e */
	bool has_thresh;
	bool has_trigger_after;
};

static int parse_freq(const struct sf_option_arg *arg, struct sf_error *err)
{
	u64 *freq = arg->to;

	*freq = SF_FREQ_MAX;
	return strcmp(arg->text, "max") ? sf_parse_count(arg, err) : 0;
}

static int parse_ring_size(const char *text, u64 *bytes, struct sf_error *err)
{
	u64 asked, page = sysconf(_SC_PAGESIZE);
	int ret = sf_parse_size("-m", text, page, &asked, err);

	if (ret)
		return ret;
	if (asked > MAX_RING_BYTES)
		return sf_fail_usage(err, "-m takes at most 1G; a plain number counts pages");
	for (*bytes = page; *bytes < asked;)
		*bytes *= 2;
	return 0;
}

/* As in perf, a size after a comma is that of the AUX ring, and may stand alone. */
static int parse_ring_sizes(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;
	const char *text = arg->text, *comma = strchr(text, ',');
	sf_cleanup(free) char *first = sf_strndup(text, strcspn(text, ","));
	int ret = comma == text ? 0 : parse_ring_size(first, &options->ring_bytes, err);

	return ret || !comma ? ret : parse_ring_size(comma + 1, &options->aux_bytes, err);
}

static bool is_switch_condition(const char *word)
{
	return isdigit((u8)*word) || !strcmp(word, "signal");
}

/* As in perf, a unit of size is a capital letter, so that 1m is a minute and 1M a megabyte. */
static int add_switch_condition(struct sf_record_options *options, struct sf_option_arg arg,
				struct sf_error *err)
{
	const char *unit = arg.text + strspn(arg.text, "0123456789.");

	if (!strcmp(arg.text, "signal"))
		return 0;
	if (isupper((u8)*unit))
		return sf_parse_size(arg.name, arg.text, 1, &options->switch_size, err);
	arg.to = &options->switch_time;
	if (sf_parse_time(&arg, err) || options->switch_time < LEAST_SWITCH_TIME)
		return sf_fail_usage(
			err,
			"--switch-output takes a time of 10ms or more such as 30s or 1h, a size such as 100M, or signal; not '%s'",
			arg.text);
	return 0;
}

static int parse_switch(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;

	options->switches = true;
	return arg->text ? add_switch_condition(options, *arg, err) : 0;
}

static enum sf_view table_named(const char *word)
{
	static const char *const tables[] = {
		[SF_VIEW_SAMPLES] = "samples", [SF_VIEW_OFFCPU] = "off-cpu", [SF_VIEW_MEM] = "mem"
	};

	for (enum sf_view view = SF_VIEW_SAMPLES; view < ARRAY_SIZE(tables); view++)
		if (!strcmp(word, tables[view]))
			return view;
	return SF_VIEW_NONE;
}

static bool is_table(const char *word)
{
	return table_named(word);
}

static int set_view(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;

	if (options->view && (options->view == SF_VIEW_STREAM) != (arg->value == SF_VIEW_STREAM))
		return sf_fail_usage(
			err, "--stream and --live both take standard output; give one of them");
	options->view =
		arg->value == SF_VIEW_LIVE && arg->text ? table_named(arg->text) : arg->value;
	if (options->view)
		return 0;
	return sf_fail_usage(err, "--live takes samples, off-cpu or mem, not '%s'", arg->text);
}

/* -g does not undo an earlier --call-graph. */
static int want_call_graph(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;

	options->call_graph = options->call_graph ?: SF_CALL_GRAPH_WHOLE;
	return 0;
}

static int parse_call_graph(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;
	const char *text = arg->text, *rest;
	u64 size;

	options->call_graph = strcmp(text, "fp") ? SF_CALL_GRAPH_DWARF : SF_CALL_GRAPH_FP;
	if (!strcmp(text, "fp") || !strcmp(text, "dwarf"))
		return 0;
	if (strncmp(text, "dwarf,", strlen("dwarf,")) != 0)
		return sf_fail_usage(err, "--call-graph takes fp, dwarf or dwarf,BYTES, not '%s'",
				     text);
	if (!sf_parse_whole(text + strlen("dwarf,"), &size, &rest) || *rest || !size ||
	    size > MAX_STACK_SIZE)
		return sf_fail_usage(err, "--call-graph dwarf takes a size from 1 to %d bytes",
				     MAX_STACK_SIZE);
	options->stack_size = sf_round_up(size, sizeof(u64));
	return 0;
}

static int add_events(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct parser *parser = arg->to;

	parser->first_of_last = parser->options->events.count;
	return sf_event_parse(&parser->options->events, arg->text, err);
}

static int add_span(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = ((struct parser *)arg->to)->options;
	sf_cleanup(free) char *event = sf_format(SF_SPAN "%s", arg->text);

	options->only_in_spans = true;
	return add_events(&(struct sf_option_arg){ .text = event, .to = arg->to }, err);
}

static int add_filter(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct parser *parser = arg->to;
	struct sf_record_options *options = parser->options;

	*sf_vec_add(&options->filters) =
		(struct sf_filter_option){ arg->text, parser->first_of_last,
					   options->events.count ?: SIZE_MAX };
	return 0;
}

static int add_trace(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;
	const char *text = arg->text;
	sf_cleanup(free) char *full = strchr(text, ':') ? sf_strdup(text) : sf_format("%s:*", text);
	struct sf_trace_option *trace = sf_vec_add(&options->traces);
	int ret = sf_event_parse(&trace->events, full, err);

	if (ret)
		return ret;
	sf_vec_for_each(spec, &trace->events)
		if (spec->class != SF_CLASS_TRACEPOINT || strchr(strchr(spec->name, ':') + 1, ':'))
			return sf_fail_usage(err, "--trace takes SYSTEM:EVENT; use -e for %s",
					     spec->name);
	return 0;
}

static int add_trace_filter(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_record_options *options = arg->to;
	sf_cleanup(free) char *before = NULL;
	struct sf_trace_option *trace;

	if (!options->traces.count)
		return sf_fail_usage(err, "--trace-filter must follow the --trace that it filters");
	trace = &options->traces.at[options->traces.count - 1];
	before = trace->filter;
	trace->filter =
		before ? sf_format("(%s) && (%s)", before, arg->text) : sf_strdup(arg->text);
	return 0;
}

/* A repeated -C, -p or -t adds to its list. */
static int add_to_list(const struct sf_option_arg *arg, struct sf_error *err)
{
	char **list = arg->to;
	sf_cleanup(free) char *before = *list;

	*list = before ? sf_format("%s,%s", before, arg->text) : sf_strdup(arg->text);
	return 0;
}

static int parse_options(struct parser *parser, int argc, char **argv, struct sf_error *err)
{
	struct sf_record_options *options = parser->options;
	u64 *wants = &options->wants;
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter record [OPTIONS] [--] [COMMAND...]\n" },

		{ .help = "What to sample" },
		{ 'e', "event", "EVENT", "as in perf, offcpu or a probe; see 'list events'",
		  .call = add_events, .to = parser },
		{ 0, "filter", "EXPR", "keep only these samples of the -e before it; @FILE reads a file",
		  .call = add_filter, .to = parser },
		{ 'c', "count", "PERIOD", .joined = true, .call = sf_parse_count, .to = &options->period },
		{ 'F', "freq", "HZ", "how often", .call = parse_freq, .to = &options->freq },
		{ 0, "off-cpu", NULL, "the same as -e offcpu",
		  .call = add_events, .to = parser, .preset = "offcpu" },
		{ 0, "off-cpu-thresh", "MS", "keep only waits at least this long",
		  .set = &parser->has_thresh, .call = sf_parse_ms, .to = &options->min_wait },
		{ 0, "span", "SPAN", "time PATH:FUNCTION or START..END, and keep only what lies in it",
		  .call = add_span, .to = parser },
		{ 0, "trace", "SYSTEM:EVENT", "add ftrace events", .call = add_trace, .to = options },
		{ 0, "trace-filter", "EXPR", "filter those, in ftrace's syntax",
		  .call = add_trace_filter, .to = options },

		{ .help = "What to store" },
		{ 'g', NULL, NULL, "whole call stacks, with or without frame pointers",
		  .call = want_call_graph, .to = options },
		{ 0, "call-graph", "MODE", "call stacks as perf takes them: fp or dwarf[,BYTES]",
		  .call = parse_call_graph, .to = options },
		{ 0, "waker-stack", NULL, "also the stack of whoever ended a wait",
		  .set = &options->waker_stack },
		{ 'd', "data", .joined = true,
		  .bits = wants, .value = SF_HAS_ADDR | SF_HAS_DATA_SRC | SF_HAS_WEIGHT },
		{ 'W', "weight", .joined = true, .bits = wants, .value = SF_HAS_WEIGHT },
		{ 'R', "raw-samples", NULL, "data addresses and sources; weights; raw data",
		  .bits = wants, .value = SF_HAS_RAW },
		{ 0, "phys-data", .joined = true, .bits = wants, .value = SF_HAS_PHYS_ADDR },
		{ 0, "data-page-size", .joined = true, .bits = wants, .value = SF_HAS_DATA_PGSZ },
		{ 0, "code-page-size", .joined = true, .bits = wants, .value = SF_HAS_CODE_PGSZ },
		{ 0, "all-cgroups", NULL, "", .bits = wants, .value = SF_HAS_CGROUP },

		{ .help = "Where, if not in COMMAND and its children" },
		{ 'a', "all-cpus", .joined = true, .set = &options->all_cpus },
		{ 'C', "cpu", "CPUS", .joined = true, .call = add_to_list, .to = &options->cpus },
		{ 'p', "pid", "PIDS", .joined = true, .call = add_to_list, .to = &options->pids },
		{ 't', "tid", "TIDS", .joined = true, .call = add_to_list, .to = &options->tids },
		{ 'G', "cgroup", "CGROUPS", .joined = true,
		  .text = &options->cgroups, .once = "give one list, with a name for each event" },
		{ 'u', "uid", "USER", "",
		  .text = &options->user, .once = "use -a with --filter 'uid in {A, B}'" },
		{ 0, "descendants", NULL, "with -p, also the children that exist already, and theirs",
		  .set = &options->descendants },
		{ 'i', "no-inherit", NULL, "leave out new threads and children",
		  .set = &options->no_inherit },

		{ .help = "What to show meanwhile; a file is then written only with -o" },
		{ 0, "stream", NULL, "each record, as script does",
		  .call = set_view, .to = options, .value = SF_VIEW_STREAM },
		{ 0, "live", "=TABLE", "a table as report's, each second: samples, off-cpu or mem",
		  .optional = true, .fits = is_table,
		  .call = set_view, .to = options, .value = SF_VIEW_LIVE },
		{ 0, "sort", "KEYS", "group that table by these", .text = &options->sort },
		{ 0, "json", NULL, "either of them as JSON", .set = &options->json },

		{ .help = "How" },
		{ 'o', "output", "FILE", "the output, trace.dat by default; an earlier one becomes FILE.old",
		  .text = &options->output },
		{ 'm', "mmap-pages", "SIZE[,AUX]", "the size of each ring, in pages or with K, M or G",
		  .call = parse_ring_sizes, .to = options },
		{ 0, "itrace", "=LETTERS", "what to decode from intel_pt", .text = &options->itrace },
		{ 'D', "delay", "MS", "start this much later", .call = sf_parse_ms, .to = &options->delay },
		{ 0, "max-size", "SIZE", "stop after this much data",
		  .call = sf_parse_bytes, .to = &options->max_size },
		{ 0, "switch-output", "WHEN", "start a new file after a time (1h), at a size (100M), or on signal",
		  .optional = true, .fits = is_switch_condition, .call = parse_switch, .to = options },
		{ 0, "switch-max-files", "N", "keep only the newest N of those",
		  .call = sf_parse_count, .to = &options->max_files },
		{ 0, "overwrite", NULL, "keep only the newest data; write it on SIGUSR2 and at the end",
		  .set = &options->overwrite },
		{ 0, "trigger", "EXPR", "with --overwrite, end when a record matches",
		  .text = &options->trigger, .once = "join the two with || or &&" },
		{ 0, "trigger-after", "TIME", "record this much longer after the match",
		  .set = &parser->has_trigger_after, .call = sf_parse_time, .to = &options->trigger_after },
		{ 0, "trigger-count", "N", "write a file for each of N matches, and end with the last",
		  .call = sf_parse_count, .to = &options->trigger_count },
		{ 0, "dry-run", NULL, "print the plan, and record nothing", .set = &options->dry_run },
		{ 'q', "quiet", NULL, "print only warnings and errors", .set = &options->quiet },

		/* Options of perf record that are accepted and have no effect. */
		{ 0, "sample-cpu" }, { 0, "sample-identifier" }, { 'P', "period" },
		{ 'T', "timestamp" }, { 'z', "compression-level", "N", .optional = true },
		{ 'B', "no-buildid" }, { 'N', "no-buildid-cache" }, { 0, "buildid-mmap" },
		{ 0, "no-bpf-event" }, { 'v', "verbose" },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 21, .takes_command = true,
				    .perf_only = perf_only };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (!ret && *table.operands)
		options->command = table.operands;
	return ret;
}

static int check_together(const struct sf_record_options *options, struct sf_error *err)
{
	if (options->period && options->freq)
		return sf_fail_usage(err,
				     "-c and -F both set how often to sample; give one of them");
	if (!!options->pids + !!options->tids + !!options->user > 1)
		return sf_fail_usage(err, "-p, -t and -u each choose the tasks; give one of them");
	if (sf_record_options_name_tasks(options) && (options->all_cpus || options->cgroups))
		return sf_fail_usage(
			err,
			"-a and -G cannot go with -p, -t or -u; use a filter such as --filter 'pid == 123'");
	if (options->descendants && !options->pids)
		return sf_fail_usage(err, "--descendants needs -p");
	return 0;
}

static int check_view(const struct sf_record_options *options, struct sf_error *err)
{
	if (options->json && !options->view)
		return sf_fail_usage(
			err, "--json needs --stream or --live; for a file, use script --json");
	if (options->sort && options->view < SF_VIEW_LIVE)
		return sf_fail_usage(err, "--sort needs --live; for a file, use report --sort");
	if (options->view && !options->output && (options->overwrite || options->switches))
		return sf_fail_usage(err,
				     "with --stream or --live, %s needs a file; name it with -o",
				     options->overwrite ? "--overwrite" : "--switch-output");
	return 0;
}

static int check_files(const struct parser *parser, struct sf_error *err)
{
	const struct sf_record_options *options = parser->options;

	if (options->max_files && !options->switches)
		return sf_fail_usage(err, "--switch-max-files needs --switch-output");
	if (options->switches && options->overwrite)
		return sf_fail_usage(
			err,
			"--switch-output keeps all records and --overwrite the newest; give one of them, and either writes a file on SIGUSR2");
	if ((parser->has_trigger_after || options->trigger_count) && !options->trigger)
		return sf_fail_usage(err, "--trigger-after and --trigger-count need --trigger");
	if (options->trigger && !options->overwrite)
		return sf_fail_usage(err, "--trigger needs --overwrite");
	if (options->max_size && options->overwrite)
		return sf_fail_usage(err,
				     "--max-size cannot go with --overwrite, whose size -m sets");
	return 0;
}

/* Adds to @needs (SF_HAS_*) what the filter @text reads. */
static int add_needs(const char *text, u64 *needs, struct sf_error *err)
{
	sf_cleanup(sf_filter_free) struct sf_filter *filter = NULL;
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	int ret = sf_filter_parse(&filter, text, err) ?:
			  sf_filter_bind(filter, NULL, SF_BIND_FILE, &bound, err);

	*needs |= ret ? 0 : sf_bound_filter_needs(bound);
	return ret;
}

/*
 * IBS has one counter, and costs more than cycles. With dwarf, the kernel would unwind from its ip
 * and the registers of a later instruction.
 */
static int settle_ibs(struct sf_record_options *options, size_t index, bool by_default,
		      struct sf_error *err)
{
	struct sf_event_spec *spec = &options->events.at[index];
	u64 needs = options->wants | (options->view == SF_VIEW_MEM ? SF_HAS_DATA_SRC : 0);
	bool dwarf = (spec->call_graph ?: options->call_graph) == SF_CALL_GRAPH_DWARF;
	int ret = options->trigger ? add_needs(options->trigger, &needs, err) : 0;

	sf_vec_for_each(filter, &options->filters)
		if (!ret && sf_filter_option_binds(filter, index))
			ret = add_needs(filter->text, &needs, err);
	return ret ?: sf_event_settle_ibs(spec, options->period, needs, by_default || dwarf, err);
}

/* Any mistake in @text is told when the plan parses it. */
static bool reads_waker_stack(const char *text)
{
	sf_cleanup(sf_filter_free) struct sf_filter *filter = NULL;
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;
	struct sf_error ignored;

	return !sf_filter_parse(&filter, text, &ignored) &&
	       !sf_filter_bind(filter, NULL, SF_BIND_FILE, &bound, &ignored) &&
	       sf_bound_filter_reads_waker_stack(bound);
}

/* As a filter on stack implies -g. */
static void imply_waker_stack(struct sf_record_options *options, size_t index)
{
	options->waker_stack |= options->trigger && reads_waker_stack(options->trigger);
	sf_vec_for_each(filter, &options->filters)
		if (sf_filter_option_binds(filter, index))
			options->waker_stack |= reads_waker_stack(filter->text);
}

static int complete_events(const struct parser *parser, struct sf_error *err)
{
	struct sf_record_options *options = parser->options;
	bool has_offcpu = false, by_default = !options->events.count;
	int ret = 0;

	sf_vec_for_each(spec, &options->events)
		has_offcpu |= spec->class == SF_CLASS_OFFCPU;
	if (!has_offcpu && (parser->has_thresh || options->waker_stack))
		ret = sf_event_parse(&options->events, "offcpu", err);
	else if (by_default)
		ret = sf_event_parse(&options->events, sf_event_default(), err);
	for (size_t i = 0; !ret && i < options->events.count; i++) {
		if (options->events.at[i].class == SF_CLASS_OFFCPU)
			imply_waker_stack(options, i);
		if (options->events.at[i].may_leave_ibs)
			ret = settle_ibs(options, i, by_default, err);
	}
	return ret;
}

/*
 * As in perf, a single -G name serves all events, and a list has one name for each event. An empty
 * name means no cgroup.
 */
static int find_cgroups(struct sf_record_options *options, struct sf_error *err)
{
	sf_cleanup(free) char *list = options->cgroups ? sf_strdup(options->cgroups) : NULL;
	bool one = list && !strchr(list, ',');
	char *rest = list;
	int ret = 0;

	for (size_t i = 0; !ret && i < options->events.count; i++) {
		const char *name = one ? list : strsep(&rest, ",");
		struct sf_cgroup **cgroup = sf_vec_add(&options->event_cgroups);

		if (!name || (!one && !*name))
			continue;
		*cgroup = sf_new(struct sf_cgroup);
		ret = sf_cgroup_find(*cgroup, name, err);
	}
	return ret;
}

static int find_user(struct sf_record_options *options, struct sf_error *err)
{
	const struct passwd *entry = options->user ? getpwnam(options->user) : NULL;
	const char *rest = "";
	u64 uid = entry ? entry->pw_uid : 0;

	if (options->user && !entry &&
	    (!sf_parse_whole(options->user, &uid, &rest) || *rest || uid >= UINT32_MAX))
		return sf_fail_usage(err, "there is no user '%s'; give a name or a number",
				     options->user);
	options->uid = uid;
	return 0;
}

static int find_address_filters(struct sf_record_options *options, struct sf_error *err)
{
	const struct sf_event_spec *spec = sf_record_options_intel_pt(options);
	u64 ranges = spec ? sf_pmu_cap(spec->pmu, "num_address_ranges", 0) : 0;
	int ret = 0;

	sf_vec_for_each(filter, &options->filters)
		if (!ret && spec &&
		    sf_filter_option_has_addresses(options, filter, spec - options->events.at))
			ret = sf_address_filter_add(&options->address_filter, filter->text, err);
	if (!ret && options->address_filter.ranges > ranges)
		return sf_fail_usage(
			err,
			"this CPU's Intel PT takes %llu address ranges (caps/num_address_ranges in sysfs), not %u; join or drop some",
			ranges, options->address_filter.ranges);
	return ret;
}

static int find_probes(struct sf_record_options *options, struct sf_error *err)
{
	struct sf_probe_scope scope = { .command = options->command ? options->command[0] : NULL };
	bool has_spans = sf_record_options_have_spans(options);
	int ret = 0;

	sf_vec_for_each(spec, &options->events) {
		struct sf_probes *probes = sf_vec_add(&options->probes);

		if (has_spans && spec->class != SF_CLASS_SPAN && !spec->counts_only)
			spec->fields |= SF_HAS_SPAN;
		if (ret || !(spec->fields & SF_HAS_PROBE))
			continue;
		if (!scope.processes.count)
			sf_target_processes(options, &scope.processes);
		ret = sf_probes_find(probes, spec, &scope, err);
	}
	sf_ids_release(&scope.processes);
	return ret;
}

int sf_record_options_parse(struct sf_record_options *options, int argc, char **argv,
			    struct sf_error *err)
{
	struct parser parser = { .options = options };
	int ret;

	ret = parse_options(&parser, argc, argv, err);
	if (!options->output && !options->view)
		options->output = SF_DEFAULT_FILE;
	sf_set_quiet(options->quiet);
	ret = ret ?: check_together(options, err) ?: check_view(options, err);
	ret = ret ?: check_files(&parser, err) ?: complete_events(&parser, err);
	return ret					  ?:
		       find_user(options, err)		  ?:
		       find_cgroups(options, err)	  ?:
		       find_address_filters(options, err) ?:
							    find_probes(options, err);
}

void sf_record_options_release(struct sf_record_options *options)
{
	sf_event_specs_release(&options->events);
	sf_vec_for_each(trace, &options->traces) {
		sf_event_specs_release(&trace->events);
		free(trace->filter);
	}
	free(options->traces.at);
	free(options->filters.at);
	sf_vec_for_each(cgroup, &options->event_cgroups)
		free(*cgroup);
	free(options->event_cgroups.at);
	sf_vec_for_each(probes, &options->probes)
		sf_probes_release(probes);
	free(options->probes.at);
	free(options->address_filter.text);
	free(options->cpus);
	free(options->pids);
	free(options->tids);
}
