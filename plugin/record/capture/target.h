/* SPDX-License-Identifier: LGPL-2.1 */
/* The tasks, CPUs and cgroups that the options name. */
#ifndef SF_CAPTURE_TARGET_H
#define SF_CAPTURE_TARGET_H

#include "host/procfs.h"
#include "record/plan/plan.h"

struct sf_target {
	struct sf_ids processes; /* both empty when whole CPUs are watched */
	struct sf_ids threads;
	bool whole_processes; /* rather than single threads of them */
	bool is_command;
	const struct sf_followed_user *user; /* whose later processes are followed, or NULL */
};

/* How many threads -p or -u names now. What is wrong with either is told by sf_target_resolve(). */
size_t sf_target_count_threads(const struct sf_record_options *options);

/* Likewise for the processes of -p, -t or -u, into the empty @pids. */
void sf_target_processes(const struct sf_record_options *options, struct sf_ids *pids);
/* @command is the pid of the command, or 0. Warns of what the target leaves out. */
int sf_target_resolve(struct sf_target *target, const struct sf_plan *plan, u32 command,
		      struct sf_error *err);
void sf_target_release(struct sf_target *target);

/*
 * Whether any of the tasks that were named still runs, or any of a followed user's. Always true of
 * whole CPUs, and of a user who had no process at the start.
 */
bool sf_target_is_alive(struct sf_target *target);

/* A number that changes whenever @cpu comes online, and is 0 while it is offline. */
u64 sf_cpu_generation(int cpu);

#endif
