/* SPDX-License-Identifier: LGPL-2.1 */
/* Fewer paths for a series, by joining the branches of its tree that are too thin to see. */
#ifndef SF_EXPORT_BRANCHES_H
#define SF_EXPORT_BRANCHES_H

#include "output/export/stacks.h"

struct sf_branch_path {
	SF_VEC(const struct sf_stack_sum *) sums;
	u32 length; /* of the start that their paths have in common, and that is kept */
	bool cut;
};

struct sf_branch_paths {
	struct sf_branch_path *at;
	size_t count;
	size_t room;
};

/* @series is sorted. A branch is thin if it has under one in @part of the weight; 0 cuts none. */
struct sf_branch_paths sf_branches_cut(const struct sf_stacks *stacks,
				       const struct sf_labels *labels,
				       const struct sf_series *series, u64 part);
void sf_branch_paths_release(struct sf_branch_paths *paths);

#endif
