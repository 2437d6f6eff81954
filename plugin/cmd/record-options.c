// SPDX-License-Identifier: LGPL-2.1
#include "cmd/record-options.h"

#include <ctype.h>

#include "cmd/input.h"
#include "event/pmu.h"

#define MAX_RING_BYTES (1ULL << 30)
#define MAX_STACK_SIZE 65528
#define MAX_MS	       1e12

enum {
	OPT_FILTER = 256,
	OPT_CALL_GRAPH,
	OPT_PHYS_DATA,
	OPT_DATA_PAGE_SIZE,
	OPT_CODE_PAGE_SIZE,
	OPT_ALL_CGROUPS,
	OPT_OFF_CPU,
	OPT_OFF_CPU_THRESH,
	OPT_WAKER_STACK,
	OPT_OVERWRITE,
	OPT_MAX_SIZE,
	OPT_TRACE,
	OPT_TRACE_FILTER,
	OPT_TRIGGER,
	OPT_ITRACE,
	OPT_DRY_RUN,
	OPT_NO_EFFECT,
};

static const char short_options[] = "+:e:c:F:dWgaC:p:t:G:u:m:o:qD:RiPTz::NBv";

static const struct option long_options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "filter", required_argument, NULL, OPT_FILTER },
	{ "count", required_argument, NULL, 'c' },
	{ "freq", required_argument, NULL, 'F' },
	{ "data", no_argument, NULL, 'd' },
	{ "weight", no_argument, NULL, 'W' },
	{ "call-graph", required_argument, NULL, OPT_CALL_GRAPH },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, 't' },
	{ "cgroup", required_argument, NULL, 'G' },
	{ "uid", required_argument, NULL, 'u' },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "delay", required_argument, NULL, 'D' },
	{ "raw-samples", no_argument, NULL, 'R' },
	{ "no-inherit", no_argument, NULL, 'i' },
	{ "phys-data", no_argument, NULL, OPT_PHYS_DATA },
	{ "data-page-size", no_argument, NULL, OPT_DATA_PAGE_SIZE },
	{ "code-page-size", no_argument, NULL, OPT_CODE_PAGE_SIZE },
	{ "all-cgroups", no_argument, NULL, OPT_ALL_CGROUPS },
	{ "off-cpu", no_argument, NULL, OPT_OFF_CPU },
	{ "off-cpu-thresh", required_argument, NULL, OPT_OFF_CPU_THRESH },
	{ "waker-stack", no_argument, NULL, OPT_WAKER_STACK },
	{ "overwrite", no_argument, NULL, OPT_OVERWRITE },
	{ "max-size", required_argument, NULL, OPT_MAX_SIZE },
	{ "trace", required_argument, NULL, OPT_TRACE },
	{ "trace-filter", required_argument, NULL, OPT_TRACE_FILTER },
	{ "trigger", required_argument, NULL, OPT_TRIGGER },
	{ "itrace", required_argument, NULL, OPT_ITRACE },
	{ "dry-run", no_argument, NULL, OPT_DRY_RUN },
	{ "sample-cpu", no_argument, NULL, OPT_NO_EFFECT },
	{ "sample-identifier", no_argument, NULL, OPT_NO_EFFECT },
	{ "period", no_argument, NULL, OPT_NO_EFFECT },
	{ "timestamp", no_argument, NULL, OPT_NO_EFFECT },
	{ "compression-level", optional_argument, NULL, OPT_NO_EFFECT },
	{ "no-buildid", no_argument, NULL, OPT_NO_EFFECT },
	{ "no-buildid-cache", no_argument, NULL, OPT_NO_EFFECT },
	{ "buildid-mmap", no_argument, NULL, OPT_NO_EFFECT },
	{ "no-bpf-event", no_argument, NULL, OPT_NO_EFFECT },
	{ "verbose", no_argument, NULL, OPT_NO_EFFECT },
	{ 0 },
};

/* The options of perf record that users are likeliest to bring along, and what to do instead. */
static const struct {
	char letter;
	const char *name;
	const char *advice;
} perf_only[] = {
	{ 'b', "--branch-any", "record branch stacks with perf, and import the file" },
	{ 'j', "--branch-filter", "record branch stacks with perf, and import the file" },
	{ 'I', "--intr-regs", "registers are not stored" },
	{ 0, "--user-regs", "registers are not stored; --call-graph dwarf takes what it needs" },
	{ 'k', "--clockid", "the clock is always CLOCK_MONOTONIC, or perf's own with Intel PT" },
	{ 'S', "--snapshot", "use --overwrite and SIGUSR2" },
	{ 0, "--switch-output", "use --overwrite and SIGUSR2" },
	{ 0, "--switch-output-event", "use --overwrite with --trigger" },
	{ 0, "--switch-events", "use -e offcpu, or --trace sched:sched_switch" },
	{ 's', "--stat", "every recording has its counts; see report --stat" },
	{ 'n', "--no-samples", "use perf stat to count" },
	{ 'r', "--realtime", "run the recorder under chrt" },
	{ 0, "--all-user", "add :u to each event" },
	{ 0, "--all-kernel", "add :k to each event" },
	{ 0, "--per-thread", "use -t, or -i" },
	{ 0, "--exclude-perf", "use --filter 'comm != \"trace-cmd-sampl\"'" },
};

struct parser {
	struct sf_record_options *options;
	size_t first_of_last; /* the first event of the latest -e */
	bool has_thresh;
	struct sf_error *err;
};

static bool parse_whole(const char *text, u64 *value, const char **rest)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	*rest = end;
	return isdigit((u8)*text) && !errno;
}

static int parse_count(const char *option, const char *text, u64 *value, struct sf_error *err)
{
	const char *rest;

	if (!parse_whole(text, value, &rest) || *rest || !*value)
		return sf_fail_usage(err, "%s needs a whole number above 0, not '%s'", option,
				     text);
	return 0;
}

static int parse_ms(const char *option, const char *text, u64 *ns, struct sf_error *err)
{
	char *rest;
	double ms = strtod(text, &rest);

	if (!isdigit((u8)*text) || *rest || ms > MAX_MS)
		return sf_fail_usage(err, "%s needs a number of milliseconds, not '%s'", option,
				     text);
	*ns = (u64)(ms * NSEC_PER_MSEC);
	return 0;
}

/* A number without a suffix counts in @plain_unit. */
static int parse_size(const char *option, const char *text, u64 plain_unit, u64 *bytes,
		      struct sf_error *err)
{
	static const char suffixes[] = "BKMG";
	const char *rest, *suffix;
	bool valid = parse_whole(text, bytes, &rest) && *bytes;
	u64 unit = plain_unit;

	if (valid && *rest) {
		suffix = strchr(suffixes, toupper((u8)*rest));
		valid = suffix && !rest[1];
		unit = valid ? 1ULL << 10 * (suffix - suffixes) : 0;
	}
	if (!valid || __builtin_mul_overflow(*bytes, unit, bytes))
		return sf_fail_usage(err, "%s needs a size such as 512K, 16M or 1G, not '%s'",
				     option, text);
	return 0;
}

static int parse_ring_size(const char *text, u64 *bytes, struct sf_error *err)
{
	u64 asked, page = sysconf(_SC_PAGESIZE);
	int ret = parse_size("-m", text, page, &asked, err);

	if (ret)
		return ret;
	if (asked > MAX_RING_BYTES)
		return sf_fail_usage(err, "-m takes at most 1G; a plain number counts pages");
	for (*bytes = page; *bytes < asked;)
		*bytes *= 2;
	return 0;
}

/* As in perf, a size after a comma is that of the AUX ring, and may stand alone. */
static int parse_ring_sizes(struct sf_record_options *options, const char *text,
			    struct sf_error *err)
{
	const char *comma = strchr(text, ',');
	sf_cleanup(free) char *first = sf_strndup(text, strcspn(text, ","));
	int ret = comma == text ? 0 : parse_ring_size(first, &options->ring_bytes, err);

	return ret || !comma ? ret : parse_ring_size(comma + 1, &options->aux_bytes, err);
}

static int parse_call_graph(struct sf_record_options *options, const char *text,
			    struct sf_error *err)
{
	const char *rest;
	u64 size;

	options->call_graph = strcmp(text, "fp") ? SF_CALL_GRAPH_DWARF : SF_CALL_GRAPH_FP;
	if (!strcmp(text, "fp") || !strcmp(text, "dwarf"))
		return 0;
	if (strncmp(text, "dwarf,", strlen("dwarf,")) != 0)
		return sf_fail_usage(err, "--call-graph takes fp, dwarf or dwarf,BYTES, not '%s'",
				     text);
	if (!parse_whole(text + strlen("dwarf,"), &size, &rest) || *rest || !size ||
	    size > MAX_STACK_SIZE)
		return sf_fail_usage(err, "--call-graph dwarf takes a size from 1 to %d bytes",
				     MAX_STACK_SIZE);
	options->stack_size = sf_round_up(size, sizeof(u64));
	return 0;
}

static int add_events(struct parser *parser, const char *text)
{
	parser->first_of_last = parser->options->events.count;
	return sf_event_parse(&parser->options->events, text, parser->err);
}

static int add_trace(struct sf_record_options *options, const char *text, struct sf_error *err)
{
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

static int add_trace_filter(struct sf_record_options *options, const char *text,
			    struct sf_error *err)
{
	sf_cleanup(free) char *before = NULL;
	struct sf_trace_option *trace;

	if (!options->traces.count)
		return sf_fail_usage(err, "--trace-filter must follow the --trace that it filters");
	trace = &options->traces.at[options->traces.count - 1];
	before = trace->filter;
	trace->filter = before ? sf_format("(%s) && (%s)", before, text) : sf_strdup(text);
	return 0;
}

static int refuse(int opt, char **argv, struct sf_error *err)
{
	const char *word = argv[optind - 1];
	size_t len = strcspn(word, "=");

	for (size_t i = 0; opt == '?' && i < ARRAY_SIZE(perf_only); i++) {
		const char *name = perf_only[i].name;

		if (optopt && optopt == perf_only[i].letter)
			return sf_fail_usage(err, "perf's -%c (%s) is not supported; %s", optopt,
					     name, perf_only[i].advice);
		if (!optopt && len == strlen(name) && !strncmp(word, name, len))
			return sf_fail_usage(err, "perf's %s is not supported; %s", name,
					     perf_only[i].advice);
	}
	return sf_verb_bad_option(opt, argv, long_options, err);
}

/* The SF_HAS_* bits that option @opt asks for, or 0. */
static u64 wanted_by(int opt)
{
	switch (opt) {
	case 'd':
		return SF_HAS_ADDR | SF_HAS_DATA_SRC | SF_HAS_WEIGHT;
	case 'W':
		return SF_HAS_WEIGHT;
	case 'R':
		return SF_HAS_RAW;
	case OPT_PHYS_DATA:
		return SF_HAS_PHYS_ADDR;
	case OPT_DATA_PAGE_SIZE:
		return SF_HAS_DATA_PGSZ;
	case OPT_CODE_PAGE_SIZE:
		return SF_HAS_CODE_PGSZ;
	case OPT_ALL_CGROUPS:
		return SF_HAS_CGROUP;
	default:
		return 0;
	}
}

/* Takes an option that only sets a flag or keeps its argument. */
static bool take_plain(struct sf_record_options *options, int opt)
{
	const struct {
		int opt;
		bool *flag;
		const char **text;
	} plain[] = {
		{ 'a', &options->all_cpus },
		{ 'i', &options->no_inherit },
		{ 'q', &options->quiet },
		{ OPT_WAKER_STACK, &options->waker_stack },
		{ OPT_OVERWRITE, &options->overwrite },
		{ OPT_DRY_RUN, &options->dry_run },
		{ 'o', NULL, &options->output },
		{ OPT_ITRACE, NULL, &options->itrace },
	};

	for (size_t i = 0; i < ARRAY_SIZE(plain); i++) {
		if (plain[i].opt != opt)
			continue;
		if (plain[i].flag)
			*plain[i].flag = true;
		else
			*plain[i].text = optarg;
		return true;
	}
	options->wants |= wanted_by(opt);
	return wanted_by(opt) || opt == OPT_NO_EFFECT ||
	       (opt < OPT_FILTER && strchr("PTzNBv", opt));
}

/* The lists of a repeated option add up. */
static int add_to_list(char **list, const char *text)
{
	sf_cleanup(free) char *before = *list;

	*list = before ? sf_format("%s,%s", before, text) : sf_strdup(text);
	return 0;
}

/* For an option of which a second would silently undo the first. */
static int set_once(const char **value, const char *option, const char *advice,
		    struct sf_error *err)
{
	if (*value && strcmp(*value, optarg) != 0)
		return sf_fail_usage(err, "%s is given twice; %s", option, advice);
	*value = optarg;
	return 0;
}

static int take_option(struct parser *parser, int opt, char **argv)
{
	struct sf_record_options *options = parser->options;
	struct sf_error *err = parser->err;

	switch (opt) {
	case 'e':
		return add_events(parser, optarg);
	case OPT_OFF_CPU:
		return add_events(parser, "offcpu");
	case OPT_FILTER:
		*sf_vec_add(&options->filters) =
			(struct sf_filter_option){ optarg, parser->first_of_last,
						   options->events.count ?: SIZE_MAX };
		return 0;
	case 'C':
		return add_to_list(&options->cpus, optarg);
	case 'p':
		return add_to_list(&options->pids, optarg);
	case 't':
		return add_to_list(&options->tids, optarg);
	case 'G':
		return set_once(&options->cgroups, "-G",
				"give one list, with a name for each event", err);
	case 'u':
		return set_once(&options->user, "-u", "use -a with --filter 'uid in {A, B}'", err);
	case OPT_TRIGGER:
		return set_once(&options->trigger, "--trigger", "join the two with || or &&", err);
	case 'c':
		return parse_count("-c", optarg, &options->period, err);
	case 'F':
		options->freq = SF_FREQ_MAX;
		return strcmp(optarg, "max") ? parse_count("-F", optarg, &options->freq, err) : 0;
	case 'g':
		options->call_graph = options->call_graph ?: SF_CALL_GRAPH_FP;
		return 0;
	case OPT_CALL_GRAPH:
		return parse_call_graph(options, optarg, err);
	case 'm':
		return parse_ring_sizes(options, optarg, err);
	case OPT_MAX_SIZE:
		return parse_size("--max-size", optarg, 1, &options->max_size, err);
	case 'D':
		return parse_ms("-D", optarg, &options->delay, err);
	case OPT_OFF_CPU_THRESH:
		parser->has_thresh = true;
		return parse_ms("--off-cpu-thresh", optarg, &options->min_wait, err);
	case OPT_TRACE:
		return add_trace(options, optarg, err);
	case OPT_TRACE_FILTER:
		return add_trace_filter(options, optarg, err);
	default:
		return take_plain(options, opt) ? 0 : refuse(opt, argv, err);
	}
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
	if (options->trigger && !options->overwrite)
		return sf_fail_usage(err, "--trigger needs --overwrite");
	if (options->max_size && options->overwrite)
		return sf_fail_usage(err,
				     "--max-size cannot go with --overwrite, whose size -m sets");
	return 0;
}

static int add_implied_events(struct parser *parser)
{
	struct sf_record_options *options = parser->options;
	bool has_offcpu = false;

	sf_vec_for_each(spec, &options->events)
		has_offcpu |= spec->class == SF_CLASS_OFFCPU;
	if (!has_offcpu && (parser->has_thresh || options->waker_stack))
		return add_events(parser, "offcpu");
	return options->events.count ? 0 : add_events(parser, sf_event_default());
}

/* As in perf, one cgroup serves all events, and a list names one for each; a gap means none. */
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

int sf_record_options_parse(struct sf_record_options *options, int argc, char **argv,
			    struct sf_error *err)
{
	struct parser parser = { .options = options, .err = err };
	int opt, ret = 0;

	options->output = SF_DEFAULT_FILE;
	optind = 0;
	while (!ret && (opt = getopt_long(argc, argv, short_options, long_options, NULL)) != -1)
		ret = take_option(&parser, opt, argv);
	if (ret)
		return ret;
	options->command = optind < argc ? argv + optind : NULL;
	ret = check_together(options, err) ?: add_implied_events(&parser);
	return ret ?: find_cgroups(options, err) ?: find_address_filters(options, err);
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
	free(options->address_filter.text);
	free(options->cpus);
	free(options->pids);
	free(options->tids);
}
