// SPDX-License-Identifier: LGPL-2.1
/* The verb script: prints every record. */
#include "output/script/script.h"

#include <ctype.h>

#include "cmd/input.h"
#include "files/perfdata/perfdata.h"
#include "pt/dump.h"

struct request {
	struct sf_input input;
	struct sf_script_options options;
	bool json;
	bool dump;
	bool chose_fields;
};

enum {
	OPT_JSON = SF_OPT_VERB,
	OPT_NS,
	OPT_INLINE,
	OPT_NO_INLINE,
	OPT_MAX_STACK,
};

static const struct option long_options[] = {
	SF_INPUT_OPTIONS,
	{ "fields", required_argument, NULL, 'F' },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "dump-raw-trace", no_argument, NULL, 'D' },
	{ "hide-call-graph", no_argument, NULL, 'G' },
	{ "max-stack", required_argument, NULL, OPT_MAX_STACK },
	{ "inline", no_argument, NULL, OPT_INLINE },
	{ "no-inline", no_argument, NULL, OPT_NO_INLINE },
	{ "ns", no_argument, NULL, OPT_NS },
	{ 0 },
};

static int parse_depth(const char *text, u32 *depth, struct sf_error *err)
{
	char *end;
	u64 value = strtoull(text, &end, 10);

	if (!isdigit((u8)*text) || *end)
		return sf_fail_usage(err, "--max-stack needs a number of frames, not '%s'", text);
	*depth = sf_min(value, UINT32_MAX);
	return 0;
}

static int take_option(struct request *request, int opt, char **argv, struct sf_error *err)
{
	struct sf_script_options *options = &request->options;

	switch (opt) {
	case 'F':
		request->chose_fields = true;
		return sf_script_fields_parse(options->fields, optarg, err);
	case 'D':
		request->dump = true;
		return 0;
	case 'G':
		options->max_stack = 0;
		return 0;
	case OPT_MAX_STACK:
		return parse_depth(optarg, &options->max_stack, err);
	case OPT_JSON:
		request->json = true;
		return 0;
	case OPT_NS:
		options->nanoseconds = true;
		return 0;
	case OPT_INLINE:
	case OPT_NO_INLINE:
		options->no_inlines = opt == OPT_NO_INLINE;
		return 0;
	default:
		return sf_input_option(&request->input, opt, argv, long_options, err);
	}
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	int opt, ret;

	while ((opt = getopt_long(argc, argv, ":i:F:DG", long_options, NULL)) != -1) {
		ret = take_option(request, opt, argv, err);
		if (ret)
			return ret;
	}
	if (optind < argc)
		return sf_fail_usage(err, "unexpected '%s'; to read that file, put -i before it",
				     argv[optind]);
	if (request->dump && (request->json || request->chose_fields || request->input.filter))
		return sf_fail_usage(
			err, "-D prints packets, and takes none of --json, -F and --filter");
	if (request->json && request->chose_fields)
		sf_warn("-F has no effect on --json, which has every key");
	return 0;
}

static int print_records(const struct request *request, struct sf_error *err)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	int ret = sf_input_open(&request->input, &source, err);

	if (ret)
		return ret;
	if (!request->json)
		sf_script_fields_check(request->options.fields, &source->session);
	sink = (request->json ? sf_script_json : sf_script_text)(&source->session,
								 &request->options);
	return sf_input_run(&request->input, source, sink, NULL, err);
}

static int dump_packets(const char *path, struct sf_out *out, struct sf_error *err)
{
	/* Nothing is decoded, so nothing about decoding needs saying. */
	struct sf_read_options options = { .itrace = "" };
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;

	return sf_perfdata_open(path, &options, &source, err) ?:
		       sf_perfdata_visit_aux(source, sf_pt_dump_buffer, out, err);
}

static int run_script(int argc, char **argv, struct sf_error *err)
{
	struct sf_out out;
	struct request request = { .input.may_hide_gaps = true,
				   .options = { .out = &out, .max_stack = UINT32_MAX } };
	int written, ret = parse_options(&request, argc, argv, err);

	sf_out_init(&out, STDOUT_FILENO);
	if (!ret && request.dump)
		ret = dump_packets(request.input.path ?: "perf.data", &out, err);
	else if (!ret)
		ret = print_records(&request, err);
	sf_input_release(&request.input);
	written = sf_out_finish(&out, "standard output", err);
	/* Whoever closed the pipe has what they wanted. */
	if (written == -EPIPE)
		return 0;
	return written ? written : ret;
}

const struct sf_verb sf_verb_script = {
	.name = "script",
	.summary = "print each record, as text or as JSON",
	.usage =
		"usage: trace-cmd sample-filter script [-i FILE] [OPTIONS]\n"
		"\n"
		"  -i FILE           a trace.dat or a perf.data (default: trace.dat)\n"
		"  -F FIELDS         the columns, by perf's names; +FIELD adds and -FIELD removes\n"
		"  --json            print one JSON object a line\n"
		"  --ns              show time in nanoseconds\n"
		"  -G                hide stacks\n"
		"  --max-stack N     show at most N frames of a stack\n"
		"  --no-inline       leave inlined calls out of stacks\n"
		"  -D                print the packets of the Intel PT trace in a perf.data\n" SF_INPUT_USAGE,
	.run = run_script,
};
