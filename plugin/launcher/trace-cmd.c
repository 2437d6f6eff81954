// SPDX-License-Identifier: LGPL-2.1
/* Stands ahead of the real trace-cmd, which has no hook for subcommands, and only execs. */
#include <errno.h>

#include "launcher/self.h"

int main(int argc, char **argv)
{
	char path[PATH_MAX];

	if (argc > 1 && !strcmp(argv[1], "sample-filter")) {
		if (sf_beside_self(path, "", "trace-cmd-sample-filter"))
			return 1;
		execv(path, argv + 1);
	} else {
		strcpy(path, "/usr/bin/trace-cmd");
		execv(path, argv);
	}
	fprintf(stderr, "error: cannot run %s: %s\n", path, strerror(errno));
	return 127;
}
