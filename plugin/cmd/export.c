// SPDX-License-Identifier: LGPL-2.1
/* The verb "export": feeds each input in turn to one of the formats. */
#include "output/export/export.h"

#include <sys/stat.h>

#include "base/out.h"
#include "base/signals.h"
#include "cmd/input.h"

static const struct format {
	const char *name;
	sf_export_fn *create;
	const char *default_target; /* NULL if -o is needed */
} formats[] = {
	{ "flamegraph", sf_export_flamegraph }, { "folded", sf_export_folded, "-" },
	{ "pprof", sf_export_pprof },		{ "perfetto", sf_export_perfetto },
	{ "sqlite", sf_export_sqlite },		{ "postgresql", sf_export_postgresql },
};

enum {
	OPT_FORMAT = SF_OPT_VERB,
	OPT_INLINE
};

static const struct option long_options[] = {
	SF_INPUT_OPTIONS,
	{ "format", required_argument, NULL, OPT_FORMAT },
	{ "inline", no_argument, NULL, OPT_INLINE },
	{ "output", required_argument, NULL, 'o' },
	{ 0 },
};

struct request {
	struct sf_input input;
	SF_VEC(const char *) paths;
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
		return sf_fail_usage(err, "export needs --format, which takes: %s", names);
	return sf_fail_usage(err, "unknown format '%s'; --format takes: %s", typed, names);
}

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	return NULL;
}

static int parse_options(struct request *request, int argc, char **argv, struct sf_error *err)
{
	int opt, ret = 0;

	while (!ret && (opt = getopt_long(argc, argv, ":i:o:", long_options, NULL)) != -1) {
		if (opt == 'i')
			*sf_vec_add(&request->paths) = optarg;
		else if (opt == 'o')
			request->options.target = optarg;
		else if (opt == OPT_FORMAT)
			request->format = optarg;
		else if (opt == OPT_INLINE)
			request->options.inlined = true;
		else
			ret = sf_input_option(&request->input, opt, argv, long_options, err);
	}
	if (!ret && optind < argc)
		return sf_fail_usage(err, "unexpected '%s'; put -i before each file to read",
				     argv[optind]);
	if (!request->paths.count)
		*sf_vec_add(&request->paths) = SF_DEFAULT_FILE;
	request->options.nr_inputs = request->paths.count;
	return ret;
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
	const struct format *format = find_format(request->format);
	bool damaged = false;
	int ret;

	if (!format)
		return refuse_format(request->format, err);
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
	.usage = "usage: trace-cmd sample-filter export [-i FILE]... --format FORMAT -o TARGET\n"
		 "\n"
		 "  --format FORMAT   flamegraph, folded, pprof, perfetto, sqlite or postgresql\n"
		 "  -o TARGET         a file, - for standard output, or a libpq connection string\n"
		 "  -i FILE           a trace.dat or a perf.data (default: trace.dat); may repeat\n"
		 "  --inline          give inlined calls frames of their own\n" SF_INPUT_USAGE,
	.run = run_export,
};
