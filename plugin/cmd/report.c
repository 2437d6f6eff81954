// SPDX-License-Identifier: LGPL-2.1
/* The verb "report": picks a report, and sends it to a file or a terminal. */
#include "output/report/report.h"

#include "cmd/input.h"
#include "output/report/terminal.h"

enum {
	MODE_PROFILE,
	MODE_OFFCPU,
	MODE_STAT,
	MODE_MEM,
	MODE_IRQ,
	MODE_SPAN,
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
	[MODE_SPAN] = { "--span", sf_report_span, false, false },
};

struct request {
	struct sf_input input;
	struct sf_report_options options;
	const struct mode *mode;
	bool page;
};

static int set_mode(const struct sf_option_arg *arg, struct sf_error *err)
{
	const struct mode *mode = &modes[arg->value];
	struct request *request = arg->to;

	if (request->mode->option && request->mode != mode)
		return sf_fail_usage(err, "%s and %s are different reports; ask for one at a time",
				     request->mode->option, mode->option);
	request->mode = mode;
	return 0;
}

static int set_children(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_report_options *options = arg->to;

	options->children = arg->value;
	return 0;
}

static int set_graph(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_report_options *options = arg->to;
	enum sf_graph graph = arg->value;

	if (options->graph && options->graph != graph)
		return sf_fail_usage(
			err, "--callers and --callees are different trees; ask for one at a time");
	options->graph = graph;
	return 0;
}

static int set_limit(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_report_options *options = arg->to;
	const char *text = arg->text;
	char *end;
	double limit = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(limit >= 0 && limit <= 100))
		return sf_fail_usage(err, "--percent-limit takes a number from 0 to 100, not '%s'",
				     text);
	options->percent_limit = limit;
	options->has_percent_limit = true;
	return 0;
}

static int set_color(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_report_options *options = arg->to;
	const char *when = arg->text;

	if (!strcmp(when, "auto"))
		options->color = sf_terminal_has_color();
	else if (!strcmp(when, "always") || !strcmp(when, "never"))
		options->color = !strcmp(when, "always");
	else
		return sf_fail_usage(err, "--color takes auto, always or never, not '%s'", when);
	return 0;
}

static int reconcile_options(struct request *request, struct sf_error *err)
{
	struct sf_report_options *options = &request->options;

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

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	struct sf_report_options *options = &request->options;
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter report [-i FILE] [OPTIONS]\n" },
		{ 0, "off-cpu", NULL, "where threads waited, for how long, and who woke them",
		  .call = set_mode, .to = request, .value = MODE_OFFCPU },
		{ 0, "mem", NULL, "memory samples by level, with their latency",
		  .call = set_mode, .to = request, .value = MODE_MEM },
		{ 0, "irq", NULL, "interrupts, and stretches with interrupts off",
		  .call = set_mode, .to = request, .value = MODE_IRQ },
		{ 0, "span", NULL, "how long spans took, the slowest, and why they were slow",
		  .call = set_mode, .to = request, .value = MODE_SPAN },
		{ 0, "stat", NULL, "how many records were kept, filtered and lost",
		  .call = set_mode, .to = request, .value = MODE_STAT },
		{ .help = "" },
		SF_INPUT_PATH_ROW(&request->input, SF_INPUT_HELP),
		{ 's', "sort", "KEYS", "group by filter fields, srcline, task, stack or waker",
		  .show_both = true, .text = &options->sort },
		{ 0, "children", NULL, "rank functions with all that they called",
		  .call = set_children, .to = options, .value = SF_CHILDREN_RANKED },
		{ 0, "no-children", NULL, "ignore stacks, which is faster",
		  .call = set_children, .to = options, .value = SF_CHILDREN_HIDDEN },
		{ 'g', "callers", NULL, "show under each row who called it", .show_both = true,
		  .call = set_graph, .to = options, .value = SF_GRAPH_CALLERS },
		{ 0, "callees", NULL, "show under each row what it called",
		  .call = set_graph, .to = options, .value = SF_GRAPH_CALLEES },
		{ 0, "percent-limit", "N", "leave out rows below N percent",
		  .call = set_limit, .to = options },
		{ 0, "json", NULL, "print JSON", .set = &options->json },
		{ 0, "color", "WHEN", "auto, always or never", .call = set_color, .to = options },
		{ 0, "no-pager", NULL, "do not page on a terminal", .clear = &request->page },
		SF_INPUT_ROWS(&request->input),
		/* These ask perf report for what this one always does. */
		{ 'n' }, { 0, "stdio" },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 18 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (*table.operands)
		return sf_fail_usage(err, "unexpected '%s'; to read that file, put -i before it",
				     *table.operands);
	request->input.joins_cores = request->mode != &modes[MODE_STAT];
	return reconcile_options(request, err);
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
	if (lost && request->mode != &modes[MODE_STAT])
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
	.summary = "sum up a recording: hot functions, waits, spans, memory or counts",
	.run = run_report,
};
