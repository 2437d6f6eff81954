// SPDX-License-Identifier: LGPL-2.1
#include "cmd/verbs.h"

#include <fcntl.h>

/*
 * Opens /dev/null on any of descriptors 0 to 2 that is closed. Otherwise a file opened later would
 * take that number and get our messages. With O_RDONLY writes still fail, and with O_CLOEXEC a
 * recorded command finds them closed again.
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
