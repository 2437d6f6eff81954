/* SPDX-License-Identifier: LGPL-2.1 */
/* The tree of callers or callees under a report's row. */
#ifndef SF_AGGREGATE_TREE_H
#define SF_AGGREGATE_TREE_H

#include "output/aggregate/chains.h"
#include "output/aggregate/table.h"

/* A stack that passes through the row, and the level of its next frame in the tree. */
struct sf_tree_stack {
	const struct sf_chain *chain;
	u64 samples;
	u64 weight;
	s32 level; /* one step outside the chain once no frame is left */
};

struct sf_tree {
	const struct sf_chains *chains;
	enum sf_graph graph;
	const char *weight_name; /* in JSON */
	u64 total;		 /* the weight that is 100% */
	double percent_limit;	 /* smaller branches are left out */
};

/* Adds the tree as a cell of the table's row. Reorders @stacks and changes their levels. */
void sf_tree_put(const struct sf_tree *tree, struct sf_tree_stack *stacks, size_t count,
		 struct sf_table *table);

#endif
