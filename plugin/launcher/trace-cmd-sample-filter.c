// SPDX-License-Identifier: LGPL-2.1
/* Loads the subcommand's shared object, from beside this program, and runs it. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "entry.h"
#include "launcher/self.h"

int main(int argc, char **argv)
{
	const char *name =
		argc > 1 && !strcmp(argv[1], "export") ? "export.so" : "sample-filter.so";
	__typeof__(sf_main) *entry = NULL;
	char path[PATH_MAX];
	void *object;

	if (sf_beside_self(path, SF_MODULE_DIR "/", name))
		return 1;
	/* The plugins of libtraceevent expect to find its symbols in the program. */
	object = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
	if (object)
		entry = (__typeof__(entry))dlsym(object, "sf_main");
	if (!entry) {
		fprintf(stderr, "error: %s; reinstall trace-cmd sample-filter\n", dlerror());
		return 1;
	}
	return entry(argc - 1, argv + 1);
}
