/* SPDX-License-Identifier: LGPL-2.1 */
/* This machine's cgroups, in the hierarchy that perf events use. */
#ifndef SF_HOST_CGROUP_H
#define SF_HOST_CGROUP_H

#include <limits.h>

#include "base/error.h"

struct sf_cgroup {
	u64 id;
	bool unified; /* it is of cgroup version 2 */
	char directory[PATH_MAX];
};

/* Where the hierarchy is mounted, for the caller to free; or NULL. */
char *sf_cgroup_root(bool *unified);

/* @name is a path from the root of the hierarchy, or the whole path of its directory. */
int sf_cgroup_find(struct sf_cgroup *cgroup, const char *name, struct sf_error *err);

typedef void sf_cgroup_visit_fn(void *context, const char *directory, u64 id);

/* Visits the cgroup at @directory and all below it. */
void sf_cgroup_walk(const char *directory, sf_cgroup_visit_fn *visit, void *context);

/* The lowest memory.max of our cgroup and those above it, or UINT64_MAX. */
u64 sf_cgroup_memory_limit(void);

#endif
