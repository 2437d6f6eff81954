// SPDX-License-Identifier: LGPL-2.1
#include "filter/cgroup.h"

#include <mntent.h>
#include <sys/stat.h>

char *sf_cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	char *found = NULL;

	if (!mounts)
		return NULL;
	while ((entry = getmntent(mounts))) {
		/* A version 1 mount takes the controller away from version 2. */
		bool v1 = !strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "perf_event");

		if (v1 || (!found && !strcmp(entry->mnt_type, "cgroup2"))) {
			free(found);
			found = sf_strdup(entry->mnt_dir);
		}
	}
	endmntent(mounts);
	return found;
}

char *sf_cgroup_normalize(const char *name)
{
	sf_cleanup(free) char *mount = sf_cgroup_mount();
	size_t len = mount ? strlen(mount) : 0;
	char *path, *to;

	if (mount && !strncmp(name, mount, len) && (!name[len] || name[len] == '/'))
		name += len;
	path = to = sf_format("/%s", name);
	for (; *name; name++)
		if (*name != '/' || *to != '/')
			*++to = *name;
	to[*to != '/' || to == path] = '\0';
	return path;
}

int sf_cgroup_id(const char *path, u64 *id)
{
	sf_cleanup(free) char *mount = sf_cgroup_mount();
	sf_cleanup(free) char *directory = NULL;
	struct stat st;

	if (!mount)
		return -ENODEV;
	directory = sf_format("%s%s/", mount, path);
	if (stat(directory, &st))
		return -errno;
	*id = st.st_ino;
	return 0;
}
