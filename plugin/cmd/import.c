// SPDX-License-Identifier: LGPL-2.1
/* The verb import: from a perf.data to a trace.dat. */
#include <signal.h>
#include <sys/stat.h>

#include "cmd/input.h"
#include "report/report.h"
#include "tracedat/tracedat.h"

struct request {
	struct sf_input input;
	const char *output;
	bool quiet;
};

static const struct option long_options[] = {
	SF_INPUT_OPTIONS,
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	{ 0 },
};

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	struct sf_input *input = &request->input;
	int opt, ret = 0;

	while (!ret && (opt = getopt_long(argc, argv, ":i:o:q", long_options, NULL)) != -1) {
		if (opt == 'o')
			request->output = optarg;
		else if (opt == 'q')
			request->quiet = true;
		else
			ret = sf_input_option(input, opt, argv, long_options, err);
	}
	if (ret)
		return ret;
	if (!input->path && optind < argc)
		input->path = argv[optind++];
	if (optind < argc)
		return sf_fail_usage(err,
				     "unexpected '%s'; import reads one file, and writes to -o",
				     argv[optind]);
	if (!input->path)
		return sf_fail_usage(err, "name the file to import, as in: import perf.data");
	if (same_file(input->path, request->output))
		return sf_fail_usage(err,
				     "%s would be replaced by its import; name another with -o",
				     input->path);
	if (!strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		return sf_fail_usage(err, "a trace.dat is not for a terminal; name a file with -o");
	return 0;
}

static void print_summary(const struct sf_session *session, const char *output)
{
	struct sf_out out;

	sf_out_init(&out, STDERR_FILENO);
	sf_report_summary(session, &out);
	sf_out_str(&out, "wrote ");
	sf_out_text(&out, output, strlen(output));
	sf_out_char(&out, '\n');
	sf_out_flush(&out);
	sf_out_release(&out);
}

static int import(const struct request *request, struct sf_error *err)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	int ret = sf_input_open(&request->input, &source, err);

	if (!ret)
		ret = sf_tracedat_create(request->output, &source->session, &sink, err);
	if (ret)
		return ret;
	ret = sf_input_run(&request->input, source, sink, request->quiet ? NULL : "importing", err);
	/* What came before any damage has been written. */
	if ((!ret || ret == -EBADMSG) && !request->quiet)
		print_summary(&source->session, request->output);
	return ret;
}

static int run_import(int argc, char **argv, struct sf_error *err)
{
	struct request request = { .output = SF_DEFAULT_FILE };
	int ret = parse_options(&request, argc, argv, err);

	sf_set_quiet(request.quiet);
	/* A limit on file size is to fail a write, so that the temporary file gets removed. */
	signal(SIGXFSZ, SIG_IGN);
	if (!ret)
		ret = import(&request, err);
	sf_input_release(&request.input);
	return ret;
}

const struct sf_verb sf_verb_import = {
	.name = "import",
	.summary = "turn a perf.data into a trace.dat",
	.usage = "usage: trace-cmd sample-filter import PERF_DATA [-o FILE] [OPTIONS]\n"
		 "\n"
		 "  PERF_DATA         a perf.data, - for a pipe, or a trace.dat to filter\n"
		 "  -o FILE           the file to write (default: trace.dat)\n"
		 "  -q                print only warnings and errors\n" SF_INPUT_USAGE,
	.run = run_import,
};
