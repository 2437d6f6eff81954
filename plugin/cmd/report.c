// SPDX-License-Identifier: LGPL-2.1
/* The verb "report": picks a report, and sends it to a file or a terminal. */
#include "output/report/report.h"

#include "cmd/input.h"
#include "output/report/terminal.h"

enum {
	OPT_JSON = SF_OPT_VERB,
	OPT_CHILDREN,
	OPT_NO_CHILDREN,
	OPT_CALLERS,
	OPT_CALLEES,
	OPT_PERCENT_LIMIT,
	OPT_COLOR,
	OPT_NO_PAGER,
	OPT_STDIO,
	OPT_MODE, /* plus an index into modes[] */
};

enum {
	MODE_PROFILE,
	MODE_OFFCPU,
	MODE_STAT,
	MODE_MEM,
	MODE_IRQ
};

static const struct mode {
	const char *option;
	sf_report_fn *create;
	bool has_keys;
	bool has_stacks;
} modes[] = {
	[MODE_PROFILE] = { NULL, sf_report_profile, true, true },
	[MODE_OFFCPU] = { "--off-cpu", sf_report_offcpu, true, true },
	[MODE_STAT] = { "--stat", sf_report_stat, false, false },
	[MODE_MEM] = { "--mem", sf_report_mem, true, false },
	[MODE_IRQ] = { "--irq", sf_report_irq, true, false },
};

static const struct option long_options[] = {
	SF_INPUT_OPTIONS,
	{ "sort", required_argument, NULL, 's' },
	{ "off-cpu", no_argument, NULL, OPT_MODE + MODE_OFFCPU },
	{ "stat", no_argument, NULL, OPT_MODE + MODE_STAT },
	{ "mem", no_argument, NULL, OPT_MODE + MODE_MEM },
	{ "irq", no_argument, NULL, OPT_MODE + MODE_IRQ },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "children", no_argument, NULL, OPT_CHILDREN },
	{ "no-children", no_argument, NULL, OPT_NO_CHILDREN },
	{ "callers", no_argument, NULL, OPT_CALLERS },
	{ "callees", no_argument, NULL, OPT_CALLEES },
	{ "percent-limit", required_argument, NULL, OPT_PERCENT_LIMIT },
	{ "color", required_argument, NULL, OPT_COLOR },
	{ "no-pager", no_argument, NULL, OPT_NO_PAGER },
	{ "stdio", no_argument, NULL, OPT_STDIO },
	{ 0 },
};

struct request {
	struct sf_input input;
	struct sf_report_options options;
	const struct mode *mode;
	bool page;
};

static int set_mode(struct request *request, const struct mode *mode, struct sf_error *err)
{
	if (request->mode->option && request->mode != mode)
		return sf_fail_usage(err, "%s and %s are different reports; ask for one at a time",
				     request->mode->option, mode->option);
	request->mode = mode;
	return 0;
}

static int set_graph(struct sf_report_options *options, enum sf_graph graph, struct sf_error *err)
{
	if (options->graph && options->graph != graph)
		return sf_fail_usage(
			err, "--callers and --callees are different trees; ask for one at a time");
	options->graph = graph;
	return 0;
}

static int set_limit(struct sf_report_options *options, const char *text, struct sf_error *err)
{
	char *end;
	double limit = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(limit >= 0 && limit <= 100))
		return sf_fail_usage(err, "--percent-limit takes a number from 0 to 100, not '%s'",
				     text);
	options->percent_limit = limit;
	options->has_percent_limit = true;
	return 0;
}

static int set_color(struct sf_report_options *options, const char *when, struct sf_error *err)
{
	if (!strcmp(when, "auto"))
		options->color = sf_terminal_has_color();
	else if (!strcmp(when, "always") || !strcmp(when, "never"))
		options->color = !strcmp(when, "always");
	else
		return sf_fail_usage(err, "--color takes auto, always or never, not '%s'", when);
	return 0;
}

static int take_option(struct request *request, int opt, char **argv, struct sf_error *err)
{
	struct sf_report_options *options = &request->options;

	switch (opt) {
	case 's':
		options->sort = optarg;
		return 0;
	case OPT_JSON:
		options->json = true;
		return 0;
	case OPT_CHILDREN:
	case OPT_NO_CHILDREN:
		options->children = opt == OPT_CHILDREN ? SF_CHILDREN_RANKED : SF_CHILDREN_HIDDEN;
		return 0;
	case 'g':
	case OPT_CALLERS:
		return set_graph(options, SF_GRAPH_CALLERS, err);
	case OPT_CALLEES:
		return set_graph(options, SF_GRAPH_CALLEES, err);
	case OPT_PERCENT_LIMIT:
		return set_limit(options, optarg, err);
	case OPT_COLOR:
		return set_color(options, optarg, err);
	case OPT_NO_PAGER:
		request->page = false;
		return 0;
	case 'n':
	case OPT_STDIO:
		/* perf's, for what is always so here. */
		return 0;
	default:
		if (opt >= OPT_MODE)
			return set_mode(request, &modes[opt - OPT_MODE], err);
		return sf_input_option(&request->input, opt, argv, long_options, err);
	}
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	struct sf_report_options *options = &request->options;
	int opt, ret;

	while ((opt = getopt_long(argc, argv, ":i:s:gn", long_options, NULL)) != -1) {
		ret = take_option(request, opt, argv, err);
		if (ret)
			return ret;
	}
	if (optind < argc)
		return sf_fail_usage(err, "unexpected '%s'; to read that file, put -i before it",
				     argv[optind]);
	if (!request->mode->has_keys && (options->sort || options->has_percent_limit))
		return sf_fail_usage(err, "%s takes neither --sort nor --percent-limit",
				     request->mode->option);
	if (!request->mode->has_stacks &&
	    (options->children == SF_CHILDREN_RANKED || options->graph))
		return sf_fail_usage(err, "%s takes none of --children, --callers and --callees",
				     request->mode->option);
	if (options->graph == SF_GRAPH_CALLEES && options->children == SF_CHILDREN_HIDDEN)
		return sf_fail_usage(err, "--callees shows the children; leave out --no-children");
	if (options->graph == SF_GRAPH_CALLEES)
		options->children = SF_CHILDREN_RANKED;
	options->color &= !options->json;
	request->page &= !options->json;
	return 0;
}

static int write_report(const struct request *request, struct sf_error *err)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	int ret = sf_input_open(&request->input, &source, err);
	u64 lost;

	if (!ret)
		ret = request->mode->create(&source->session, &request->options, &sink, err);
	if (ret)
		return ret;
	ret = sf_input_run(&request->input, source, sink, "reading", err);
	lost = sf_session_side_band(&source->session)->total.lost;
	if (lost && request->mode->has_keys)
		sf_warn("%llu task or mapping records were lost, so some names may be missing or wrong",
			lost);
	return ret;
}

static int show_report(struct request *request, struct sf_error *err)
{
	struct sf_out *out = request->options.out;
	int ret, shown;

	/* The pager starts last, so that it does not cover the progress line. */
	sf_out_init(out, request->page ? SF_OUT_MEMORY : STDOUT_FILENO);
	ret = write_report(request, err);
	shown = request->page ? sf_terminal_page(out, err) :
				sf_out_finish(out, "standard output", err);
	sf_out_release(out);
	return shown ? shown : ret;
}

static int run_report(int argc, char **argv, struct sf_error *err)
{
	struct sf_out out;
	struct request request = {
		.options = { .out = &out, .color = sf_terminal_has_color() },
		.mode = &modes[MODE_PROFILE],
		.page = isatty(STDOUT_FILENO),
	};
	int ret = parse_options(&request, argc, argv, err);

	if (!ret)
		ret = show_report(&request, err);
	sf_input_release(&request.input);
	return ret;
}

const struct sf_verb sf_verb_report = {
	.name = "report",
	.summary = "sum up a recording: hot functions, waits, memory, interrupts or counts",
	.usage = "usage: trace-cmd sample-filter report [-i FILE] [OPTIONS]\n"
		 "\n"
		 "  --off-cpu         where threads waited, for how long, and who woke them\n"
		 "  --mem             memory samples by level, with their latency\n"
		 "  --irq             interrupts, and stretches with interrupts off\n"
		 "  --stat            how many records were kept, filtered and lost\n"
		 "\n"
		 "  -i FILE           a trace.dat or a perf.data (default: trace.dat)\n"
		 "  -s, --sort KEYS   group by filter fields, srcline, task, stack or waker\n"
		 "  --children        rank functions with all that they called\n"
		 "  --no-children     ignore stacks, which is faster\n"
		 "  -g, --callers     show under each row who called it\n"
		 "  --callees         show under each row what it called\n"
		 "  --percent-limit N leave out rows below N percent\n"
		 "  --json            print JSON\n"
		 "  --color WHEN      auto, always or never\n"
		 "  --no-pager        do not page on a terminal\n" SF_INPUT_USAGE,
	.run = run_report,
};
