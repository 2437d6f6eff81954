/* SPDX-License-Identifier: LGPL-2.1 */
/* Keeps the set of the target's tasks in a BPF map, and translates ftrace's ids. */
#ifndef SF_CAPTURE_FOLLOW_H
#define SF_CAPTURE_FOLLOW_H

#include "base/map.h"
#include "record/capture/bpf-object.h"
#include "record/capture/target.h"
#include "record/plan/plan.h"

struct sf_follow {
	struct sf_bpf bpf;
	int members; /* the map's descriptor */
	u32 pid_ns;
	struct sf_id_pair *pairs; /* of every thread that was there at the start */
	size_t nr_pairs;
	struct sf_map local_ids;
};

/* Does nothing if @plan has no use for it. */
int sf_follow_open(struct sf_follow *follow, const struct sf_plan *plan,
		   const struct sf_target *target, struct sf_error *err);
void sf_follow_release(struct sf_follow *follow);

/*
 * These translate between ids in the user's PID namespace and the global ones that ftrace uses. 0
 * stands for "none".
 */
u32 sf_follow_global_id(const struct sf_follow *follow, u32 local);
u32 sf_follow_local_id(struct sf_follow *follow, u32 global);
/* Drops the translations that are remembered, since the kernel reuses ids. */
void sf_follow_forget_ids(struct sf_follow *follow);

/* How many tasks could not be followed for lack of room. */
u64 sf_follow_overflow(const struct sf_follow *follow);

/* How many entries a table of threads needs here, with room to grow. */
u32 sf_follow_capacity(void);

#endif
