/* SPDX-License-Identifier: LGPL-2.1 */
/* Both programs find the rest of the add-on relative to themselves, so a tree can be moved. */
#ifndef SF_LAUNCHER_SELF_H
#define SF_LAUNCHER_SELF_H

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Stores this program's directory, a slash, @dir and @name. On failure, prints why. */
static inline int sf_beside_self(char path[PATH_MAX], const char *dir, const char *name)
{
	ssize_t len = readlink("/proc/self/exe", path, PATH_MAX);
	char *slash = len > 0 ? memrchr(path, '/', len) : NULL;

	if (slash &&
	    snprintf(slash, path + PATH_MAX - slash, "/%s%s", dir, name) < path + PATH_MAX - slash)
		return 0;
	fputs("error: cannot find this program's own path; mount /proc\n", stderr);
	return -1;
}

#endif
