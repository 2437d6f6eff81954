// SPDX-License-Identifier: LGPL-2.1
#include <signal.h>
#include <sys/stat.h>

#include "cmd/input.h"
#include "record/finish.h"
#include "record/instance.h"

static const char usage[] =
	"usage: trace-cmd sample-filter recover [-o FILE] [SPOOL]\n"
	"\n"
	"Finishes a recording that was cut off. SPOOL is the directory that it left; by default\n"
	"the newest beside FILE, or else in the current directory.\n"
	"\n"
	"  -o FILE  the output; by default the one that was being recorded. An existing one is\n"
	"           kept as FILE.old\n";

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ 0 },
};

/* A spool is named for its output. */
static char *output_of(const char *spool)
{
	const char *suffix = NULL;

	for (const char *at = spool; (at = strstr(at, SF_SPOOL_SUFFIX)); at++)
		suffix = at;
	return suffix ? sf_strndup(spool, suffix - spool) : sf_strdup(SF_DEFAULT_FILE);
}

static int keep_old(const char *output, struct sf_error *err)
{
	sf_cleanup(free) char *old = sf_format("%s.old", output);
	struct stat st;

	if (lstat(output, &st) || !S_ISREG(st.st_mode))
		return 0;
	unlink(old);
	if (link(output, old) && rename(output, old))
		return sf_fail(err, -errno, "cannot keep %s as %s: %s; choose another name with -o",
			       output, old, strerror(errno));
	sf_note("the earlier %s is kept as %s", output, old);
	return 0;
}

static int recover(const char *path, const char *output, struct sf_error *err)
{
	sf_cleanup(sf_spool_release) struct sf_spool spool = { 0 };
	sf_cleanup(free) char *own_output = output ? NULL : output_of(path);
	const struct sf_finish finish = { .spool = &spool, .output = output ?: own_output };
	int ret = sf_spool_open(&spool, path, err)     ?:
			  keep_old(finish.output, err) ?:
							 sf_finish_run(&finish, err);

	spool.keep = ret != 0;
	return ret;
}

static int run(int argc, char **argv, struct sf_error *err)
{
	sf_cleanup(free) char *found = NULL;
	const char *output = NULL;
	int opt;

	while ((opt = getopt_long(argc, argv, ":o:", options, NULL)) != -1) {
		if (opt != 'o')
			return sf_verb_bad_option(opt, argv, options, err);
		output = optarg;
	}
	if (argc - optind > 1)
		return sf_fail_usage(err, "recover takes one spool at a time; see --help");
	signal(SIGXFSZ, SIG_IGN);
	sf_raise_file_limit();
	sf_instance_sweep();
	if (optind < argc)
		return recover(argv[optind], output, err);
	found = sf_spool_find(output ?: SF_DEFAULT_FILE) ?: sf_spool_find(NULL);
	if (!found)
		return sf_fail(
			err, -ENOENT,
			"there is no %s" SF_SPOOL_SUFFIX
			"* directory of a recording that was cut off; name its output with -o",
			output ?: SF_DEFAULT_FILE);
	return recover(found, output, err);
}

const struct sf_verb sf_verb_recover = {
	.name = "recover",
	.summary = "finish a recording that was cut off",
	.usage = usage,
	.run = run,
};
