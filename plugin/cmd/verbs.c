// SPDX-License-Identifier: LGPL-2.1
#include "cmd/verbs.h"

#include <fcntl.h>

/*
 * A file opened later would take the number of a closed stream, and get our messages. These cannot
 * be written to, and a command that we run finds them closed again.
 */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
}

int sf_verb_run(const struct sf_verb *verb, int argc, char **argv)
{
	struct sf_error err = { 0 };
	int ret;

	fill_closed_streams();
	opterr = 0;
	ret = verb->run(argc, argv, &err);
	if (ret == SF_SHOW_USAGE && !err.text[0]) {
		fputs(verb->usage, stdout);
		return 0;
	}
	return ret < 0 ? sf_error_report(&err) : ret;
}

static const char *nearest_option(const char *typed, const struct option *options)
{
	SF_VEC(const char *) names = { 0 };
	const char *nearest;

	for (; options->name; options++)
		*sf_vec_add(&names) = options->name;
	nearest = sf_nearest_word(typed, names.at, names.count);
	free(names.at);
	return nearest;
}

int sf_verb_bad_option(int opt, char **argv, const struct option *options, struct sf_error *err)
{
	const char *word = argv[optind - 1], *nearest;
	char name[64];

	if (opt == ':')
		return sf_fail_usage(err, "%s needs a value; see --help", word);
	if (optopt == 'h' || !strcmp(word, "--help"))
		return SF_SHOW_USAGE;
	if (optopt && strncmp(word, "--", 2) != 0)
		return sf_fail_usage(err, "unknown option -%c; see --help", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	if (optopt)
		return sf_fail_usage(err, "--%s takes no value; see --help", name);
	nearest = nearest_option(name, options);
	if (nearest)
		return sf_fail_usage(err, "unknown option --%s; did you mean --%s?", name, nearest);
	return sf_fail_usage(err, "unknown option --%s; see --help", name);
}
