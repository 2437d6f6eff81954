// SPDX-License-Identifier: LGPL-2.1
/* The verb "report": picks a report, and sends it to a file or a terminal. */
#include "output/report/report.h"

#include "base/thread.h"
#include "cmd/input.h"
#include "cmd/quantities.h"
#include "filter/filter.h"
#include "output/report/diff.h"
#include "output/report/terminal.h"

enum {
	MODE_PROFILE,
	MODE_OFFCPU,
	MODE_STAT,
	MODE_MEM,
	MODE_IRQ,
	MODE_SPAN,
	MODE_TIMELINE,
	MODE_ANNOTATE,
};

/* The options that only some reports take. */
enum {
	TAKES_SORT = 1 << 0,
	TAKES_LIMIT = 1 << 1,
	TAKES_TOP = 1 << 2,
	TAKES_TREES = 1 << 3,
	TAKES_EVENT = 1 << 4,
	TAKES_DIFF = 1 << 5,
	TAKES_ROWS = TAKES_SORT | TAKES_LIMIT | TAKES_TOP,
};

static const struct mode {
	const char *option;
	sf_report_fn *create;
	unsigned int takes;
	enum sf_diff_kind diff;
} modes[] = {
	[MODE_PROFILE] = { NULL, sf_report_profile, ~0U, SF_DIFF_ALL },
	[MODE_OFFCPU] = { "--off-cpu", sf_report_offcpu, ~0U, SF_DIFF_WAITS },
	[MODE_STAT] = { "--stat", sf_report_stat, TAKES_EVENT },
	[MODE_MEM] = { "--mem", sf_report_mem, ~(unsigned int)TAKES_TREES, SF_DIFF_MEMORY },
	[MODE_IRQ] = { "--irq", sf_report_irq, TAKES_ROWS },
	[MODE_SPAN] = { "--span", sf_report_span, TAKES_EVENT | TAKES_DIFF, SF_DIFF_SPANS },
	[MODE_TIMELINE] = { "--timeline", sf_report_timeline,
			    TAKES_SORT | TAKES_TOP | TAKES_EVENT },
	[MODE_ANNOTATE] = { "--annotate", sf_report_annotate,
			    TAKES_LIMIT | TAKES_TOP | TAKES_EVENT },
};

struct request {
	struct sf_input input;
	struct sf_report_options options;
	const struct mode *mode;
	const char *base; /* of --diff */
	SF_VEC(const char *) events;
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

static int set_timeline(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct request *request = arg->to;
	struct sf_option_arg step = { arg->text, arg->name, .to = &request->options.step };
	int ret = arg->text ? sf_parse_time(&step, err) : 0;

	if (!ret && arg->text && !request->options.step)
		return sf_fail_usage(err, "--timeline needs a step above 0, such as 100ms");
	return ret ?: set_mode(arg, err);
}

static bool is_step(const char *word)
{
	return *word >= '0' && *word <= '9';
}

static int add_event(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct request *request = arg->to;

	*sf_vec_add(&request->events) = arg->text;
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

static int check_taken(const struct request *request, struct sf_error *err)
{
	const struct sf_report_options *options = &request->options;
	unsigned int takes = request->mode->takes;
	const char *report = request->mode->option;
	const struct {
		bool given;
		unsigned int bit;
		const char *refusal;
	} checks[] = {
		{ request->base, TAKES_DIFF, "no --diff" },
		{ options->sort || options->has_percent_limit, TAKES_SORT | TAKES_LIMIT,
		  "neither --sort nor --percent-limit" },
		{ options->sort, TAKES_SORT, "no --sort" },
		{ options->has_percent_limit, TAKES_LIMIT, "no --percent-limit" },
		{ options->top, TAKES_TOP, "no --top" },
		{ options->children == SF_CHILDREN_RANKED || options->graph, TAKES_TREES,
		  "none of --children, --callers and --callees" },
		{ request->events.count, TAKES_EVENT, "no -e" },
	};

	if (request->base && takes & TAKES_DIFF) {
		takes = TAKES_DIFF | TAKES_ROWS | TAKES_EVENT;
		report = "--diff";
	}
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		if (checks[i].given && !(takes & checks[i].bit))
			return sf_fail_usage(err, "%s takes %s", report, checks[i].refusal);
	return 0;
}

static bool reads_time(const struct sf_filter *filter)
{
	sf_cleanup(sf_bound_filter_free) struct sf_bound_filter *bound = NULL;

	return filter &&
	       !sf_filter_bind(filter, NULL, SF_BIND_FILE, &bound, &(struct sf_error){ 0 }) &&
	       sf_bound_filter_needs(bound) & SF_HAS_TIME;
}

static int reconcile_options(struct request *request, struct sf_error *err)
{
	struct sf_report_options *options = &request->options;
	struct sf_input *input = &request->input;
	int ret = check_taken(request, err);

	if (!ret && request->events.count)
		ret = sf_filter_of_names(&input->selection, "event", request->events.at,
					 request->events.count, err);
	if (ret)
		return ret;
	/* The report on spans takes their causes from the other events. */
	input->selected_kinds = request->mode == &modes[MODE_SPAN] ? 1U << SF_KIND_SPAN : ~0U;
	input->joins_cores = request->mode != &modes[MODE_STAT];
	options->symfs = input->options.symfs;
	options->narrows_time = reads_time(input->filter);
	sf_terminal_measure(options);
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
		{ 0, "timeline", "=STEP", "each event over time, with what led in each step",
		  .optional = true, .fits = is_step, .call = set_timeline, .to = request,
		  .value = MODE_TIMELINE },
		{ 0, "annotate", "FUNCTION", "its source lines and instructions",
		  .text = &options->function, .call = set_mode, .to = request,
		  .value = MODE_ANNOTATE },
		{ 0, "stat", NULL, "how many records were kept, filtered and lost",
		  .call = set_mode, .to = request, .value = MODE_STAT },
		{ .help = "" },
		SF_INPUT_PATH_ROW(&request->input, SF_INPUT_HELP),
		{ 0, "diff", "BASE", "show what has changed since the recording BASE",
		  .text = &request->base },
		{ 'e', "event", "EVENT", "show only this event; may repeat", .call = add_event,
		  .to = request },
		{ 's', "sort", "KEYS", "group by filter fields, srcline, caller, task or cmdline",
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
		{ 0, "top", "N", "show only the first N rows of each table", .call = sf_parse_count,
		  .to = &options->top },
		{ 0, "idle", NULL, "show the threads that never ran too", .set = &options->idle },
		{ 0, "json", NULL, "print JSON", .set = &options->json },
		{ 0, "color", "WHEN", "auto, always or never", .call = set_color, .to = options },
		{ 0, "no-pager", NULL, "do not page on a terminal", .clear = &request->page },
		SF_INPUT_ROWS(&request->input),
		/* These ask perf report for what this one always does. */
		{ 'n' }, { 0, "stdio" },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 20 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (*table.operands)
		return sf_fail_usage(err, "unexpected '%s'; to read that file, put -i before it",
				     *table.operands);
	return reconcile_options(request, err);
}

/* One recording on its way into a report. */
struct reading {
	const struct request *request;
	struct sf_input input; /* a copy, which owns nothing */
	const char *progress;
	struct sf_source *source;
	struct sf_sink *sink;
	int ret;
	struct sf_error err;
};

static void release_reading(struct reading *reading)
{
	sf_sink_free(reading->sink);
	sf_source_free(reading->source);
}

#define local_reading __attribute__((cleanup(release_reading))) struct reading

static int open_file(struct reading *reading)
{
	const struct request *request = reading->request;
	const struct sf_report_options *options = &request->options;
	struct sf_error *err = &reading->err;
	struct sf_session *session;

	reading->ret = sf_input_open(&reading->input, &reading->source, err);
	if (reading->ret)
		return reading->ret;
	session = &reading->source->session;
	if (request->base)
		reading->ret =
			sf_diff_side(session, options, request->mode->diff, &reading->sink, err);
	else
		reading->ret = request->mode->create(session, options, &reading->sink, err);
	return reading->ret;
}

static void *read_file(void *context)
{
	struct reading *reading = context;
	u64 lost;

	reading->ret = sf_input_run(&reading->input, reading->source, reading->sink,
				    reading->progress, &reading->err);
	lost = sf_session_side_band(&reading->source->session)->total.lost;
	if (lost && reading->request->mode != &modes[MODE_STAT])
		sf_warn("%llu task or mapping records were lost, so some names may be missing or wrong",
			lost);
	return NULL;
}

/* libtraceevent and libtracecmd have global state, so files with tracepoints take turns. */
static void read_both(struct reading *base, struct reading *now)
{
	pthread_t thread;

	if (!base->source->session.tep && !now->source->session.tep &&
	    !sf_thread_start(&thread, read_file, base)) {
		read_file(now);
		pthread_join(thread, NULL);
		return;
	}
	base->progress = "reading the base";
	read_file(base);
	if (!base->ret)
		read_file(now);
}

static int write_diff(struct reading *now, struct sf_error *err)
{
	local_reading base = { now->request, now->input };

	base.input.path = now->request->base;
	if (!open_file(&base) && !open_file(now))
		read_both(&base, now);
	if (base.ret && base.err.usage)
		return sf_fail_usage(err, "in the base %s: %s", base.input.path, base.err.text);
	*err = base.ret ? base.err : now->err;
	/* What could be read of a damaged file would show as a change, so it is not compared. */
	return base.ret ?: now->ret ?: sf_diff_print(base.sink, now->sink, err);
}

static int write_report(const struct request *request, struct sf_error *err)
{
	local_reading now = { request, request->input, "reading" };

	if (request->base)
		return write_diff(&now, err);
	if (!open_file(&now))
		read_file(&now);
	*err = now.err;
	return now.ret;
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
	free(request.events.at);
	return ret;
}

const struct sf_verb sf_verb_report = {
	.name = "report",
	.summary = "sum up a recording: hot functions, waits, spans, memory or counts",
	.run = run_report,
};
