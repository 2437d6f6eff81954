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
	ret = verb->run(argc, argv, &err);
	if (ret == SF_HELP_SHOWN && !err.text[0])
		return 0;
	return ret < 0 ? sf_error_report(&err) : ret;
}
