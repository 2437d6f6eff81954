// SPDX-License-Identifier: LGPL-2.1
/* No tree is built: stacks are sorted by their next frame, and those that share it are a branch. */
#include "output/aggregate/tree.h"

#define MARGIN "      "
/* Beyond any stack that the kernel or the unwinder gives; it bounds the recursion here. */
#define MAX_DEPTH 2048

/* In place of a frame's id. */
#define ENDED	  UINT32_MAX
#define TRUNCATED (UINT32_MAX - 1)

struct branch {
	struct sf_tree_stack *stacks;
	size_t count;
	u32 frame;
	u64 samples;
	u64 weight;
};

struct branches {
	struct branch *at;
	size_t count;
	size_t room;
};

struct walk {
	const struct sf_tree *tree;
	struct sf_table *table;
	struct sf_out *out;
	struct sf_out margin;
	unsigned int depth;
};

static u32 next_frame(const struct sf_tree_stack *stack)
{
	if (stack->level >= 0 && (u32)stack->level < stack->chain->depth)
		return stack->chain->frames[stack->level];
	return stack->chain->truncated && stack->level == (s32)stack->chain->depth ? TRUNCATED :
										     ENDED;
}

static int compare_stacks(const void *left, const void *right)
{
	u32 a = next_frame(left), b = next_frame(right);

	return (a > b) - (a < b);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return (a->frame > b->frame) - (a->frame < b->frame);
}

/* Finds the branches that reach percent_limit, largest first, and steps to the next level. */
static struct branches split(const struct walk *walk, const struct branch *trunk)
{
	struct sf_tree_stack *stack = trunk->stacks, *end;
	struct branches branches = { 0 };

	if (!trunk->count || walk->depth >= MAX_DEPTH)
		return branches;
	qsort(stack, trunk->count, sizeof(*stack), compare_stacks);
	for (end = stack + trunk->count; stack < end && next_frame(stack) != ENDED;) {
		struct branch branch = { .stacks = stack, .frame = next_frame(stack) };

		for (; stack < end && next_frame(stack) == branch.frame; stack++, branch.count++) {
			branch.samples += stack->samples;
			branch.weight += stack->weight;
			stack->level += walk->tree->graph == SF_GRAPH_CALLERS ? 1 : -1;
		}
		if (sf_percent(branch.weight, walk->tree->total) >= walk->tree->percent_limit)
			*sf_vec_add(&branches) = branch;
	}
	if (branches.count)
		qsort(branches.at, branches.count, sizeof(*branches.at), compare_branches);
	return branches;
}

static const char *graph_name(const struct sf_tree *tree)
{
	return tree->graph == SF_GRAPH_CALLERS ? "callers" : "callees";
}

static void put_json(struct walk *walk, const struct branch *trunk)
{
	struct branches branches = split(walk, trunk);
	struct sf_json *json = sf_table_json(walk->table, graph_name(walk->tree));
	const struct sf_tree *tree = walk->tree;

	walk->depth++;
	sf_json_begin(json, NULL, '[');
	sf_vec_for_each(branch, &branches) {
		sf_json_begin(json, NULL, '{');
		if (branch->frame == TRUNCATED)
			sf_json_bool(json, "truncated", true);
		else
			sf_frame_json(json, tree->chains->store->frames.at[branch->frame]);
		sf_json_u64(json, "samples", branch->samples);
		sf_json_u64(json, tree->weight_name, branch->weight);
		sf_table_percent(walk->table, "percent", branch->weight, tree->total);
		put_json(walk, branch);
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
	walk->depth--;
	free(branches.at);
}

static void put_line(struct walk *walk, const struct branch *branch, const char *joint)
{
	double percent = sf_percent(branch->weight, walk->tree->total);

	sf_table_style(walk->table, walk->out, sf_style_of_percent(percent));
	sf_out_printf(walk->out, MARGIN "%6.2f%%  ", percent);
	sf_table_style(walk->table, walk->out, SF_STYLE_PLAIN);
	sf_out_bytes(walk->out, walk->margin.data, walk->margin.len);
	sf_out_str(walk->out, joint);
	if (branch->frame == TRUNCATED)
		sf_out_str(walk->out, SF_TRUNCATED);
	else
		sf_frame_describe(walk->out, walk->tree->chains->store->frames.at[branch->frame]);
	sf_out_char(walk->out, '\n');
}

/* Only a fork is indented, so that a deep stack does not run off the screen. */
static void put_text(struct walk *walk, const struct branch *trunk)
{
	struct branches branches = split(walk, trunk);
	size_t margin = walk->margin.len;
	bool fork = branches.count > 1;

	walk->depth++;
	sf_vec_for_each(branch, &branches) {
		bool last = branch + 1 == branches.at + branches.count;

		put_line(walk, branch, !fork ? "" : last ? "`- " : "|- ");
		sf_out_str(&walk->margin, !fork ? "" : last ? "   " : "|  ");
		put_text(walk, branch);
		walk->margin.len = margin;
	}
	walk->depth--;
	free(branches.at);
}

void sf_tree_put(const struct sf_tree *tree, struct sf_tree_stack *stacks, size_t count,
		 struct sf_table *table)
{
	struct branch trunk = { .stacks = stacks, .count = count };
	struct walk walk = { .tree = tree, .table = table };
	size_t before;

	if (table->json) {
		put_json(&walk, &trunk);
		return;
	}
	walk.out = sf_table_cell(table, graph_name(tree), SF_ALIGN_BELOW);
	before = walk.out->len;
	sf_out_init(&walk.margin, SF_OUT_MEMORY);
	sf_out_reserve(&walk.margin, 1);
	put_text(&walk, &trunk);
	sf_out_release(&walk.margin);
	if (walk.out->len > before)
		sf_out_char(walk.out, '\n');
}
