// SPDX-License-Identifier: LGPL-2.1
#include "output/export/branches.h"

/* A node of the tree is a run of the sorted sums. */
struct node {
	size_t first;
	u64 before; /* the weight of the sums before that */
};

/* Where a sum's path is cut: after @length frames, at the node that starts with the sum @first. */
struct cut {
	bool made;
	u32 length;
	size_t first;
};

static struct cut *find_cuts(const struct sf_stacks *stacks, const struct sf_labels *labels,
			     const struct sf_series *series, u64 least)
{
	struct sf_stack_sum *const *sums = series->sums.at;
	size_t count = series->sums.count;
	struct cut *cuts = sf_alloc(count, sizeof(*cuts));
	SF_VEC(struct node) open = { 0 }; /* by the length of their paths */
	u64 before = 0;

	sf_vec_add(&open);
	for (size_t i = 0; least && i <= count; i++) {
		u32 shared =
			i && i < count ? sf_paths_shared(stacks, labels, sums[i - 1], sums[i]) : 0;

		while (open.count > shared + 1) {
			const struct node *node = &open.at[--open.count];

			for (size_t j = node->first; before - node->before < least && j < i; j++)
				cuts[j] = (struct cut){ true, open.count - 1, node[-1].first };
		}
		while (i < count && open.count <= sf_path_length(sums[i]))
			*sf_vec_add(&open) = (struct node){ i, before };
		before += i < count ? sums[i]->weight + sums[i]->base_weight : 0;
	}
	free(open.at);
	return cuts;
}

struct sf_branch_paths sf_branches_cut(const struct sf_stacks *stacks,
				       const struct sf_labels *labels,
				       const struct sf_series *series, u64 part)
{
	sf_cleanup(free) struct cut *cuts = find_cuts(
		stacks, labels, series, part ? (series->weight + series->base_weight) / part : 0);
	struct sf_branch_paths paths = { 0 };
	struct sf_map joined = { 0 }; /* by node: 1 + the index of the path for its thin branches */

	for (size_t i = 0; i < series->sums.count; i++) {
		const struct sf_stack_sum *sum = series->sums.at[i];
		u64 key = (u64)cuts[i].first << 32 | cuts[i].length;
		size_t place = cuts[i].made ? (uintptr_t)sf_map_get(&joined, key) : 0;

		if (!place) {
			*sf_vec_add(&paths) = (struct sf_branch_path){
				.length = cuts[i].made ? cuts[i].length : sf_path_length(sum),
				.cut = cuts[i].made,
			};
			place = paths.count;
			if (cuts[i].made)
				sf_map_add(&joined, key, (void *)place);
		}
		*sf_vec_add(&paths.at[place - 1].sums) = sum;
	}
	sf_map_release(&joined, NULL);
	return paths;
}

void sf_branch_paths_release(struct sf_branch_paths *paths)
{
	sf_vec_for_each(path, paths)
		free(path->sums.at);
	free(paths->at);
}
