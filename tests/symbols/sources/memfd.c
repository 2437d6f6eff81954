// SPDX-License-Identifier: LGPL-2.1
/* Runs the program that its first argument names from a copy in memory, which has no path. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int copy = memfd_create("copy", MFD_CLOEXEC), file = open(argv[1], O_RDONLY | O_CLOEXEC);

	if (copy < 0 || file < 0 || sendfile(copy, file, NULL, INT_MAX) < 0)
		return 1;
	fexecve(copy, argv + 1, environ);
	return 1;
}
