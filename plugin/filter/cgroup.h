/* SPDX-License-Identifier: LGPL-2.1 */
/* Cgroups by name, in the hierarchy that perf events follow. */
#ifndef SF_CGROUP_H
#define SF_CGROUP_H

#include "core/util.h"

/* Where that hierarchy is mounted, for the caller to free; or NULL. */
char *sf_cgroup_mount(void);

/* "a//b/" and "/sys/fs/cgroup/a/b" both become "/a/b", which the caller frees. */
char *sf_cgroup_normalize(const char *name);

/* The id that samples carry for a normalized @path. -ENODEV if nothing is mounted. */
int sf_cgroup_id(const char *path, u64 *id);

#endif
