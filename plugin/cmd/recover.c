// SPDX-License-Identifier: LGPL-2.1
#include "base/signals.h"
#include "cmd/finish.h"
#include "cmd/input.h"
#include "files/tracedat/tracedat.h"
#include "host/host.h"
#include "record/capture/instance.h"

/* The output's path is the spool's, up to its last SF_SPOOL_SUFFIX. */
static char *output_of(const struct sf_spool *spool)
{
	const char *name = spool->at.name, *suffix = NULL;
	sf_cleanup(free) char *stem = NULL;

	for (const char *at = name + 1; (at = strstr(at, SF_SPOOL_SUFFIX)); at++)
		suffix = at;
	if (!suffix)
		return sf_strdup(SF_DEFAULT_FILE);
	stem = sf_strndup(name, suffix - name);
	return sf_location_path_of(&spool->at, stem);
}

static int check_apart(const struct sf_outfile *output, const struct sf_spool *spool,
		       struct sf_error *err)
{
	struct stat a, b;

	if (output->in_place || !sf_spool_owns(output->at.name) || fstat(output->at.dir, &a) ||
	    fstat(spool->dir, &b) || a.st_dev != b.st_dev || a.st_ino != b.st_ino)
		return 0;
	return sf_fail_usage(err,
			     "%s would be one of the spool's own files; choose another with -o",
			     output->label);
}

static int recover(const char *path, const char *output, struct sf_error *err)
{
	sf_cleanup(sf_spool_release) struct sf_spool spool = { 0 };
	sf_cleanup(free) char *own_output = NULL;
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	int ret = sf_spool_open(&spool, path, err);

	if (ret)
		return ret;
	own_output = output_of(&spool);
	ret = sf_tracedat_prepare(&file, output ?: own_output, err) ?:
								      check_apart(&file, &spool, err);
	ret = ret ?: sf_finish_spool(&spool, &file, err);
	if (file.kept)
		sf_note("the earlier %s is kept as %s" SF_OLD_SUFFIX, file.at.path, file.at.path);
	spool.keep = ret != 0;
	return ret;
}

static void find_beside(struct sf_found_spools *found, const char *path, bool any)
{
	sf_cleanup(sf_location_release) struct sf_location at = { 0 };

	if (!sf_location_find(&at, path, &(struct sf_error){ 0 }))
		sf_spools_find(found, &at, any ? NULL : at.name);
}

static int recover_newest(const char *output, struct sf_error *err)
{
	sf_cleanup(sf_found_spools) struct sf_found_spools found = { 0 };
	int ret = -ENODATA;

	find_beside(&found, output ?: SF_DEFAULT_FILE, false);
	if (!found.count)
		find_beside(&found, ".", true);
	if (!found.count)
		return sf_fail(
			err, -ENOENT,
			"there is no %s" SF_SPOOL_SUFFIX
			"* directory of a recording that was cut off; name its output with -o",
			output ?: SF_DEFAULT_FILE);
	for (size_t i = 0; ret == -ENODATA && i < found.count; i++)
		ret = recover(found.at[i].path, output, err);
	return ret;
}

static int run(int argc, char **argv, struct sf_error *err)
{
	const char *output = NULL;
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter recover [-o FILE] [SPOOL]\n\n"
			  "Finishes a recording that was cut off. SPOOL is the directory that it left; by default\n"
			  "the newest beside FILE, or else in the current directory.\n" },
		{ 'o', "output", "FILE",
		  "the output; by default the one that was being recorded. An existing one is\n"
		  "           kept as FILE.old", .text = &output },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 9 };
	int ret = sf_options_parse(&table, argc, argv, err);

	if (ret)
		return ret;
	if (table.operands[0] && table.operands[1])
		return sf_fail_usage(err, "recover takes one spool at a time; see --help");
	sf_signal_survive(SIGXFSZ);
	sf_signal_survive(SIGPIPE);
	sf_raise_file_limit(0);
	sf_instance_sweep();
	return *table.operands ? recover(*table.operands, output, err) :
				 recover_newest(output, err);
}

const struct sf_verb sf_verb_recover = {
	.name = "recover",
	.summary = "finish a recording that was cut off",
	.run = run,
};
