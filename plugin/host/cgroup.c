// SPDX-License-Identifier: LGPL-2.1
#include "host/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <mntent.h>
#include <sys/stat.h>

#include "base/file.h"

SF_DEFINE_CLEANUP(FILE *, endmntent)

char *sf_cgroup_root(bool *unified)
{
	sf_cleanup(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *root = NULL;

	*unified = true;
	while (*unified && mounts && (mount = getmntent(mounts))) {
		*unified =
			strcmp(mount->mnt_type, "cgroup") != 0 || !hasmntopt(mount, "perf_event");
		if (!*unified || (!root && !strcmp(mount->mnt_type, "cgroup2"))) {
			free(root);
			root = sf_strdup(mount->mnt_dir);
		}
	}
	return root;
}

int sf_cgroup_find(struct sf_cgroup *cgroup, const char *name, struct sf_error *err)
{
	sf_cleanup(free) char *root = sf_cgroup_root(&cgroup->unified);
	struct stat st;

	if (!root)
		return sf_fail(err, -ENOENT, "no cgroup hierarchy is mounted; mount cgroup2");
	if (!strncmp(name, root, strlen(root)))
		name += strlen(root);
	snprintf(cgroup->directory, sizeof(cgroup->directory), "%s/%s", root,
		 name + strspn(name, "/"));
	if (stat(cgroup->directory, &st) || !S_ISDIR(st.st_mode))
		return sf_fail_usage(err, "there is no cgroup '%s'; name a directory under %s",
				     name, root);
	cgroup->id = st.st_ino;
	return 0;
}

void sf_cgroup_walk(const char *directory, sf_cgroup_visit_fn *visit, void *context)
{
	FTS *tree = fts_open((char *[]){ (char *)directory, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_D)
			visit(context, entry->fts_path, entry->fts_statp->st_ino);
	fts_close(tree);
}

u64 sf_cgroup_memory_limit(void)
{
	sf_cleanup(free) char *lines = sf_read_line("/proc/self/cgroup");
	char *path = lines ? strstr(lines, "0::/") : NULL;
	u64 limit = UINT64_MAX;

	for (char *end = path ? strchrnul(path, '\n') : NULL; end; end = strrchr(path, '/')) {
		sf_cleanup(free) char *max = NULL;
		u64 bytes;

		*end = '\0';
		max = sf_read_line("/sys/fs/cgroup%s/memory.max", path + strlen("0::"));
		bytes = max ? strtoull(max, NULL, 10) : 0; /* the word "max" gives 0 */
		limit = sf_min(limit, bytes ?: UINT64_MAX);
	}
	return limit;
}
