// SPDX-License-Identifier: LGPL-2.1
/* The verb "export": feeds each input in turn to one of the formats. */
#include "output/export/export.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/out.h"
#include "base/signals.h"
#include "cmd/input.h"

static const struct format {
	const char *name;
	sf_export_fn *create;
	const char *targets;	    /* the pattern of those that choose it without --format */
	const char *default_target; /* NULL if -o is needed */
	bool compares;		    /* it takes --diff */
} formats[] = {
	{ "flamegraph", sf_export_flamegraph, "*.@(html|htm)?(.gz)", .compares = true },
	{ "folded", sf_export_folded, "*.folded?(.gz)", "-", .compares = true },
	{ "pprof", sf_export_pprof, "*.@(pb|pprof|pgo)?(.gz)" },
	{ "perfetto", sf_export_perfetto, "*.json?(.gz)" },
	{ "sqlite", sf_export_sqlite, "*.@(db|sqlite|sqlite3)" },
	{ "postgresql", sf_export_postgresql, "postgres?(ql)://*" },
};

struct request {
	struct sf_input input;
	SF_VEC(const char *) paths;
	const char *base; /* of --diff */
	const char *format;
	struct sf_export_options options;
};

static void exporter_free(struct sf_exporter *exporter)
{
	exporter->destroy(exporter);
}

SF_DEFINE_CLEANUP(struct sf_exporter *, exporter_free)

static int refuse_format(const char *typed, struct sf_error *err)
{
	sf_cleanup(free) char *names = NULL;
	struct sf_out list;

	sf_out_init(&list, SF_OUT_MEMORY);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		sf_out_printf(&list, "%s%s", i ? ", " : "", formats[i].name);
	names = sf_out_take(&list);
	if (!typed)
		return sf_fail_usage(
			err,
			"export needs --format, which takes: %s; or an -o that ends in .html, .folded, .pb.gz, .json, .json.gz or .db",
			names);
	return sf_fail_usage(err, "unknown format '%s'; --format takes: %s", typed, names);
}

static const struct format *find_format(const char *name, const char *target)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (name ? !strcasecmp(name, formats[i].name) :
			   target && !fnmatch(formats[i].targets, target,
					      FNM_EXTMATCH | FNM_CASEFOLD))
			return &formats[i];
	return NULL;
}

static int add_path(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct request *request = arg->to;

	*sf_vec_add(&request->paths) = arg->text;
	return 0;
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter export [-i FILE]... [--format FORMAT] -o TARGET\n" },
		{ 0, "format", "FORMAT", "flamegraph, folded, pprof, perfetto, sqlite or postgresql",
		  .text = &request->format },
		{ 'o', "output", "TARGET", "a file, - for standard output, or a libpq connection string",
		  .text = &request->options.target },
		{ 'i', "input", "FILE", SF_INPUT_HELP "; may repeat", .call = add_path, .to = request },
		{ 0, "diff", "BASE", "compare the input with the recording BASE", .text = &request->base },
		{ 0, "idle", NULL, "draw the threads that never ran too", .set = &request->options.idle },
		{ 0, "inline", NULL, "give inlined calls frames of their own",
		  .set = &request->options.inlined },
		SF_INPUT_ROWS(&request->input),
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 18 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (*table.operands)
		return sf_fail_usage(err, "unexpected '%s'; put -i before each file to read",
				     *table.operands);
	if (!request->paths.count)
		*sf_vec_add(&request->paths) = SF_DEFAULT_FILE;
	if (request->base && request->paths.count > 1)
		return sf_fail_usage(err, "--diff compares one input with the base; give -i once");
	if (request->base) {
		sf_vec_assign(&request->paths,
			      ((const char *[]){ request->base, request->paths.at[0] }), 2);
		request->options.diff = true;
	}
	request->options.nr_inputs = request->paths.count;
	return 0;
}

static int check_target(const struct request *request, struct sf_error *err)
{
	struct stat target, input;

	if (stat(request->options.target, &target) || !S_ISREG(target.st_mode))
		return 0;
	sf_vec_for_each(path, &request->paths)
		if (!stat(*path, &input) && input.st_dev == target.st_dev &&
		    input.st_ino == target.st_ino)
			return sf_fail_usage(
				err, "-o would overwrite the input %s; name another file", *path);
	return 0;
}

/* Damage that the exporter tolerates is reported here, and sets *@damaged. */
static int load(struct sf_exporter *exporter, const struct sf_input *input, bool *damaged,
		struct sf_error *err)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	int ret = sf_input_open(input, &source, err);

	if (!ret)
		ret = exporter->begin(exporter, &source->session, input->path, &sink, err);
	if (ret || !sink)
		return ret;
	ret = sf_input_run(input, source, sink, "exporting", err);
	if (ret == -EBADMSG && exporter->keeps_damaged) {
		sf_error_report(err);
		*damaged = true;
		ret = 0;
	}
	if (!ret && exporter->commit)
		ret = exporter->commit(exporter, err);
	if (ret && exporter->rollback)
		exporter->rollback(exporter);
	return ret;
}

static int export_all(struct request *request, struct sf_error *err)
{
	sf_cleanup(exporter_free) struct sf_exporter *exporter = NULL;
	const struct format *format = find_format(request->format, request->options.target);
	bool damaged = false;
	int ret;

	if (!format)
		return refuse_format(request->format, err);
	if (request->base && !format->compares)
		return sf_fail_usage(err, "--diff needs the format flamegraph or folded, not %s",
				     format->name);
	if (!request->options.target)
		request->options.target = format->default_target;
	if (!request->options.target)
		return sf_fail_usage(err, "--format %s needs -o to say where to write",
				     format->name);
	ret = check_target(request, err);
	if (!ret)
		ret = format->create(&request->options, &exporter, err);
	for (size_t i = 0; !ret && i < request->paths.count; i++) {
		request->input.path = request->paths.at[i];
		ret = load(exporter, &request->input, &damaged, err);
	}
	if (!ret && exporter->finish)
		ret = exporter->finish(exporter, err);
	return ret ? ret : damaged;
}

static int run_export(int argc, char **argv, struct sf_error *err)
{
	struct request request = { 0 };
	int ret = parse_options(&request, argc, argv, err);

	sf_signal_survive(SIGXFSZ);
	if (!ret)
		ret = export_all(&request, err);
	sf_input_release(&request.input);
	free(request.paths.at);
	return ret;
}

const struct sf_verb sf_verb_export = {
	.name = "export",
	.run = run_export,
};
