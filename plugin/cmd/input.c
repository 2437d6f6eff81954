// SPDX-License-Identifier: LGPL-2.1
#include "cmd/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "files/perfdata/perfdata.h"
#include "files/tracedat/tracedat.h"
#include "filter/filter.h"
#include "pipeline/pipeline.h"

struct file_kind {
	const char *magic;
	const char *what;
};

static const struct file_kind foreign_kinds[] = {
	{ "\3757zXZ", "compressed with xz; unpack it with xz -d" },
	{ "\037\213", "compressed with gzip; unpack it with gunzip" },
	{ "\050\265\057\375", "compressed with zstd; unpack it with zstd -d" },
	{ "BZh", "compressed with bzip2; unpack it with bunzip2" },
	{ "PK\003\004", "a zip archive; unpack it with unzip" },
	{ "\177ELF", "an ELF binary, not a recording; to record it, use the verb record" },
	{ "SQLite format 3", "an SQLite database, not a recording; open it with sqlite3" },
	{ "PERFFILE", "a perf.data from before Linux 3.2, which cannot be read" },
};

int sf_input_set_path(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_input *input = arg->to;

	if (input->path && strcmp(input->path, arg->text) != 0)
		return sf_fail_usage(
			err,
			"%s reads one file, and -i names both %s and %s; only export takes several",
			arg->verb, input->path, arg->text);
	input->path = arg->text;
	return 0;
}

int sf_input_add_filter(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_input *input = arg->to;

	return sf_filter_parse(&input->filter, arg->text, err);
}

int sf_input_set_symfs(const struct sf_option_arg *arg, struct sf_error *err)
{
	struct sf_input *input = arg->to;
	struct stat st;

	if (stat(arg->text, &st) || !S_ISDIR(st.st_mode))
		return sf_fail_usage(err, "--symfs needs a directory, and %s is none", arg->text);
	input->options.symfs = arg->text;
	return 0;
}

static bool starts_with(const char *head, const char *magic)
{
	return !strncmp(head, magic, strlen(magic));
}

static int refuse_foreign(const char *path, const char *head, size_t len, struct sf_error *err)
{
	if (!len)
		return sf_fail(err, -EINVAL, "%s is empty; record again", path);
	for (size_t i = 0; i < ARRAY_SIZE(foreign_kinds); i++)
		if (starts_with(head, foreign_kinds[i].magic))
			return sf_fail(err, -EINVAL, "%s is %s", path, foreign_kinds[i].what);
	return sf_fail(err, -EINVAL, "%s is neither a trace.dat nor a perf.data; name one with -i",
		       path);
}

static ssize_t read_head(const char *path, char *head, size_t len)
{
	sf_cleanup(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, head, len);

	return got < 0 ? -errno : got;
}

static int open_perf_data(const struct sf_input *input, const char *path, struct sf_source **source,
			  struct sf_error *err)
{
	struct sf_read_options options = input->options;
	sf_cleanup(free) char *letters = NULL;

	if (options.itrace && !input->lists_records) {
		letters = sf_format("e,%s", options.itrace);
		options.itrace = letters;
	}
	return sf_perfdata_open(path, &options, source, err);
}

int sf_input_open(const struct sf_input *input, struct sf_source **source, struct sf_error *err)
{
	const char *path = input->path ? input->path : SF_DEFAULT_FILE;
	char head[17] = "";
	struct stat st;
	ssize_t len;

	/* Only a perf.data can come through a pipe, and only its directory form is a directory. */
	if (!strcmp(path, "-") ||
	    (!stat(path, &st) && (S_ISFIFO(st.st_mode) || S_ISDIR(st.st_mode))))
		return open_perf_data(input, path, source, err);
	len = read_head(path, head, sizeof(head) - 1);
	if (len < 0)
		return sf_fail(err, (int)len, "cannot read %s: %s; %s", path, strerror((int)-len),
			       len == -ENOENT ? "record first, or name a file with -i" :
						"check its owner and mode");
	if (starts_with(head, "PERFILE2") || starts_with(head, "2ELIFREP"))
		return open_perf_data(input, path, source, err);
	if (starts_with(head, "\027\010\104tracing"))
		return sf_tracedat_open(path, source, err);
	return refuse_foreign(path, head, len, err);
}

int sf_input_run(const struct sf_input *input, struct sf_source *source, struct sf_sink *sink,
		 const char *progress, struct sf_error *err)
{
	struct sf_pipeline_options pipeline = {
		.source = source,
		.sink = sink,
		.filter = input->filter,
		.selection = input->selection,
		.selected_kinds = input->selected_kinds,
		.progress = progress,
		.joins_cores = input->joins_cores,
		.lists_records = input->lists_records,
	};

	if (source->session.origin.cut)
		sf_warn("%s: " SF_CUT_OFF_NOTE, input->path ?: SF_DEFAULT_FILE);
	if (sf_origin_has_ticks(&source->session.origin))
		sf_warn("%s has the clock %s, so its times are ticks of that, not nanoseconds",
			input->path ?: SF_DEFAULT_FILE, source->session.origin.clock);
	return sf_pipeline_run(&pipeline, err);
}

void sf_input_release(struct sf_input *input)
{
	sf_filter_free(sf_take(input->filter));
	sf_filter_free(sf_take(input->selection));
}
