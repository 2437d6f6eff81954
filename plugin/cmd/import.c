// SPDX-License-Identifier: LGPL-2.1
/* The verb import: from a perf.data to a trace.dat. */
#include "base/signals.h"
#include "cmd/input.h"
#include "files/tracedat/tracedat.h"
#include "output/report/report.h"

struct request {
	struct sf_input input;
	const char *output;
	bool quiet;
};

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	struct sf_input *input = &request->input;
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter import PERF_DATA [-o FILE] [OPTIONS]\n" },
		{ .arg = "PERF_DATA", .help = "a perf.data, - for a pipe, or a trace.dat to filter" },
		SF_INPUT_PATH_ROW(input, NULL),
		{ 'o', "output", "FILE", "the file to write (default: trace.dat)",
		  .text = &request->output },
		{ 'q', "quiet", NULL, "print only warnings and errors", .set = &request->quiet },
		SF_INPUT_ROWS(input),
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 18 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (!input->path && *table.operands)
		input->path = *table.operands++;
	if (*table.operands)
		return sf_fail_usage(err,
				     "unexpected '%s'; import reads one file, and writes to -o",
				     *table.operands);
	if (!input->path)
		return sf_fail_usage(err, "name the file to import, as in: import perf.data");
	return 0;
}

static int import(const struct request *request, struct sf_error *err)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile output = { 0 };
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	int ret = sf_tracedat_prepare(&output, request->output, err);

	if (!ret && sf_outfile_replaces(&output, request->input.path))
		ret = sf_fail_usage(err, "%s would be replaced by its import; name another with -o",
				    request->input.path);
	ret = ret ?: sf_input_open(&request->input, &source, err);
	if (ret)
		return ret;
	/* Stock trace-cmd's file has all its names, and more than one of ours has room for. */
	if (!request->input.filter && sf_tracedat_stock_fd(source) >= 0)
		sink = sf_tracedat_copy(&output, sf_tracedat_stock_fd(source));
	else
		sink = sf_tracedat_create(&output, &source->session);
	ret = sf_input_run(&request->input, source, sink, request->quiet ? NULL : "importing", err);
	/* What came before any damage has been written. */
	if ((!ret || ret == -EBADMSG) && !request->quiet)
		sf_report_summary(&source->session, output.label);
	return ret;
}

static int run_import(int argc, char **argv, struct sf_error *err)
{
	struct request request = { .output = SF_DEFAULT_FILE };
	int ret = parse_options(&request, argc, argv, err);

	sf_set_quiet(request.quiet);
	sf_signal_survive(SIGXFSZ);
	sf_signal_survive(SIGPIPE);
	if (!ret)
		ret = import(&request, err);
	sf_input_release(&request.input);
	return ret;
}

const struct sf_verb sf_verb_import = {
	.name = "import",
	.summary = "turn a perf.data into a trace.dat",
	.run = run_import,
};
