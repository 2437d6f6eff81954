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

static int parse_depth(const struct sf_option_arg *arg, struct sf_error *err)
{
	char *end;
	u64 value = strtoull(arg->text, &end, 10);
	u32 *depth = arg->to;

	if (!isdigit((u8)*arg->text) || *end)
		return sf_fail_usage(err, "--max-stack needs a number of frames, not '%s'",
				     arg->text);
	*depth = sf_min(value, UINT32_MAX);
	return 0;
}

static int parse_fields(const struct sf_option_arg *arg, struct sf_error *err)
{
	return sf_script_fields_parse(arg->to, arg->text, err);
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	struct sf_script_options *options = &request->options;
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter script [-i FILE] [OPTIONS]\n" },
		SF_INPUT_PATH_ROW(&request->input, SF_INPUT_HELP),
		{ 'F', "fields", "FIELDS", "the columns, by perf's names; +FIELD adds and -FIELD removes",
		  .set = &request->chose_fields, .call = parse_fields, .to = options->fields },
		{ 0, "json", NULL, "print one JSON object a line", .set = &request->json },
		{ 0, "ns", NULL, "show time in nanoseconds", .set = &options->nanoseconds },
		{ 'G', "hide-call-graph", NULL, "hide stacks",
		  .call = parse_depth, .to = &options->max_stack, .preset = "0" },
		{ 0, "max-stack", "N", "show at most N frames of a stack",
		  .call = parse_depth, .to = &options->max_stack },
		{ 0, "inline", .clear = &options->no_inlines },
		{ 0, "no-inline", NULL, "leave inlined calls out of stacks",
		  .set = &options->no_inlines },
		{ 'D', "dump-raw-trace", NULL, "print the packets of the Intel PT trace in a perf.data",
		  .set = &request->dump },
		SF_INPUT_ROWS(&request->input),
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
	/* An empty itrace asks for no records, so sf_pt_new() has nothing to warn of. */
	struct sf_read_options options = { .itrace = "" };
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;

	return sf_perfdata_open(path, &options, &source, err) ?:
		       sf_perfdata_visit_aux(source, sf_pt_dump_buffer, out, err);
}

static int run_script(int argc, char **argv, struct sf_error *err)
{
	struct sf_out out;
	struct request request = { .input.lists_records = true,
				   .options = { .out = &out, .max_stack = UINT32_MAX } };
	int written, ret = parse_options(&request, argc, argv, err);

	sf_out_init(&out, STDOUT_FILENO);
	if (!ret && request.dump)
		ret = dump_packets(request.input.path ?: "perf.data", &out, err);
	else if (!ret)
		ret = print_records(&request, err);
	sf_input_release(&request.input);
	written = sf_out_finish(&out, "standard output", err);
	/* EPIPE is no error: a reader such as head has all that it wants. */
	if (written == -EPIPE)
		return 0;
	return written ? written : ret;
}

const struct sf_verb sf_verb_script = {
	.name = "script",
	.summary = "print each record, as text or as JSON",
	.run = run_script,
};
