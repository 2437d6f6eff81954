/* SPDX-License-Identifier: LGPL-2.1 */
/* The tasks, CPUs and cgroups that the options name. */
#ifndef SF_CAPTURE_TARGET_H
#define SF_CAPTURE_TARGET_H

#include "host/procfs.h"
#include "record/plan/options.h"

struct sf_target {
	struct sf_ids processes; /* both empty when whole CPUs are watched */
	struct sf_ids threads;
	bool whole_processes; /* rather than single threads of them */
	bool is_command;
};

/* @command is the pid of the command, or 0. */
int sf_target_resolve(struct sf_target *target, const struct sf_record_options *options,
		      u32 command, struct sf_error *err);
void sf_target_release(struct sf_target *target);

/* Whether any of the tasks that were named still runs; always true of whole CPUs. */
bool sf_target_is_alive(const struct sf_target *target);

/* A number that changes whenever @cpu comes online, and is 0 while it is offline. */
u64 sf_cpu_generation(int cpu);

#endif
