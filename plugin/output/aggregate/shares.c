// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/shares.h"

#include "output/aggregate/tree.h"

#define DEFAULT_TREE_LIMIT 0.5

#define STACK_COLUMNS "children_samples,children_period,children_percent,callers,callees,truncated"
#define WAIT_COLUMNS  STACK_COLUMNS ",duration,runnable,max,cut"

/* The records of one row that have one stack. */
struct path {
	struct sf_row *row;
	const struct sf_chain *chain;
	u64 samples;
	u64 weight;
};

/* A row's data. */
struct share {
	u64 longest;
	u64 runnable;
	u64 cut;
	/* sf_shares_put() works out the rest from the paths, anew each time. */
	u64 children_samples;
	u64 children_weight;
	const struct path *seen; /* the last one counted, so that recursion counts once */
	SF_VEC(struct sf_tree_stack) stacks;
};

static void release_share(void *data)
{
	free(((struct share *)data)->stacks.at);
}

static int check_stacks(const struct sf_session *session, struct sf_error *err)
{
	sf_vec_for_each(event, &session->events)
		if ((*event)->fields & SF_HAS_STACK)
			return 0;
	if (!session->events.count)
		return 0;
	return sf_fail_usage(
		err, "this recording has no stacks, so no callers or children; record with -g");
}

int sf_shares_init(struct sf_shares *shares, struct sf_session *session,
		   const struct sf_report_options *options, const char *fallback, bool waits,
		   struct sf_error *err)
{
	struct sf_group_config config = {
		.sort = options->sort,
		.fallback = fallback,
		.columns = waits ? WAIT_COLUMNS : STACK_COLUMNS,
		.data_size = sizeof(struct share),
		.release_data = release_share,
	};
	int ret;

	*shares = (struct sf_shares){ .options = options, .waits = waits };
	ret = sf_group_init(&shares->group, session, &config, err);
	if (ret)
		return ret;
	shares->chains.store = session;
	shares->chains.skips_scheduler = !options->json;
	sf_keys_shape_stacks(shares->group.keys, SF_GRAIN_SITE, !options->json);
	shares->follow_frames = sf_keys_follow_frames(shares->group.keys, &shares->chains.grain);
	shares->keep_paths = options->graph ||
			     (shares->follow_frames && options->children != SF_CHILDREN_HIDDEN);
	if (options->graph || options->children == SF_CHILDREN_RANKED)
		return check_stacks(session, err);
	return 0;
}

void sf_shares_release(struct sf_shares *shares)
{
	sf_group_release(&shares->group);
	sf_chains_release(&shares->chains);
	sf_map_release(&shares->paths, free);
}

u64 sf_shares_wants(const struct sf_shares *shares)
{
	return sf_group_wants(&shares->group, shares->chains.store) |
	       (shares->keep_paths ? SF_HAS_FRAME | SF_HAS_STACK : 0);
}

static bool path_matches(const void *value, const void *wanted)
{
	const struct path *a = value, *b = wanted;

	return a->row == b->row && a->chain == b->chain;
}

static struct path *find_path(struct sf_shares *shares, struct sf_row *row,
			      const struct sf_chain *chain)
{
	struct path wanted = { row, chain };
	u64 hash = sf_hash_mix((uintptr_t)row, (u64)chain->id << 32);
	struct path *path = sf_map_find(&shares->paths, hash, path_matches, &wanted);

	if (!path) {
		path = sf_new(struct path);
		*path = wanted;
		sf_map_add(&shares->paths, hash, path);
	}
	return path;
}

static void add_path(struct sf_shares *shares, struct sf_row *row, const struct sf_record *record)
{
	struct sf_chain *chain = sf_chains_add(&shares->chains, record);
	struct path *path = chain->memo;

	if (!path || path->row != row)
		chain->memo = path = find_path(shares, row, chain);
	path->samples++;
	path->weight += sf_record_weight(record);
}

void sf_shares_add(struct sf_shares *shares, struct sf_record *record)
{
	bool wait = record->kind == SF_KIND_OFFCPU;
	struct sf_row *row;

	row = sf_group_add(&shares->group, record);
	if (wait) {
		struct share *share = row->data;

		share->longest = sf_max(share->longest, sf_record_weight(record));
		share->runnable += sf_record_has(record, SF_HAS_RUNNABLE) ? record->v.runnable : 0;
		share->cut += record->v.cut != 0;
	}
	if (shares->keep_paths && record->event->fields & SF_HAS_STACK)
		add_path(shares, row, record);
}

/* The row that the path would have, had it ended at @level. */
static struct sf_row *row_at(struct sf_shares *shares, const struct path *path, u32 level)
{
	return sf_group_move(&shares->group, path->row,
			     sf_chain_frame(&shares->chains, path->chain, level));
}

static void add_to_children(struct sf_row *row, const struct path *path)
{
	struct share *share = row->data;

	if (share->seen == path)
		return;
	share->seen = path;
	share->children_samples += path->samples;
	share->children_weight += path->weight;
}

static void reset_children(struct sf_rows *rows)
{
	sf_vec_for_each(row, rows) {
		struct share *share = (*row)->data;

		share->children_samples = share->children_weight = share->stacks.count = 0;
		share->seen = NULL;
	}
}

static void count_children(struct sf_shares *shares, const struct sf_event *event)
{
	struct sf_rows *rows;

	reset_children(sf_group_rows(&shares->group, event));
	sf_map_for_each(slot, &shares->paths) {
		const struct path *path = slot->value;

		if (path->row->event != event)
			continue;
		/* With precise_ip, the sample's own address need not be in its callchain. */
		add_to_children(path->row, path);
		for (u32 level = 0; shares->follow_frames && level < path->chain->depth; level++)
			add_to_children(row_at(shares, path, level), path);
	}
	rows = sf_group_rows(&shares->group, event);
	sf_vec_for_each(row, rows) {
		struct share *share = (*row)->data;

		share->seen = NULL;
		if (shares->options->children == SF_CHILDREN_RANKED)
			(*row)->rank = share->children_weight;
	}
}

static void add_tree_stack(struct sf_row *row, const struct path *path, s32 level, u64 least)
{
	struct share *share = row->data;

	if (share->seen == path || row->rank < least)
		return;
	share->seen = path;
	*sf_vec_add(&share->stacks) =
		(struct sf_tree_stack){ path->chain, path->samples, path->weight, level };
}

/*
 * Gives the path's stack to each row whose tree shows it. If a function recurses, --callers starts
 * at its innermost frame and --callees at its outermost.
 */
static void add_to_trees(struct sf_shares *shares, const struct path *path, u64 least)
{
	bool callers = shares->options->graph == SF_GRAPH_CALLERS;
	bool all_rows = shares->options->children == SF_CHILDREN_RANKED;
	s32 depth = (s32)path->chain->depth, step = callers ? 1 : -1;
	s32 first = callers ? 0 : depth - 1;

	for (s32 level = first; shares->follow_frames && level >= 0 && level < depth;
	     level += step) {
		struct sf_row *row = row_at(shares, path, level);

		if (all_rows || row == path->row)
			add_tree_stack(row, path, level + step, least);
		if (!all_rows && row == path->row)
			return;
	}
	/*
	 * If no sort key is a frame, or the stack lacks the row's frame, the whole stack is shown.
	 */
	if (callers || !shares->follow_frames)
		add_tree_stack(path->row, path, callers ? 0 : first + path->chain->truncated,
			       least);
}

static void fill_trees(struct sf_shares *shares, const struct sf_event *event,
		       const struct sf_tree *tree)
{
	u64 least = (u64)((double)tree->total * tree->percent_limit / 100);

	sf_map_for_each(slot, &shares->paths) {
		const struct path *path = slot->value;

		if (path->row->event == event)
			add_to_trees(shares, path, least);
	}
}

static void put_children(const struct sf_row *row, u64 total, struct sf_table *table)
{
	const struct share *share = row->data;

	sf_table_percent(table, table->json ? "children_percent" : "children",
			 share->children_weight, total);
	if (table->json) {
		sf_table_count(table, "children_samples", share->children_samples);
		sf_table_count(table, "children_period", share->children_weight);
	}
}

static void put_wait_sums(const struct sf_row *row, struct sf_table *table)
{
	const struct share *share = row->data;

	sf_table_duration(table, "duration", row->period);
	sf_table_count(table, table->json ? "samples" : "waits", row->samples);
	if (table->json)
		sf_table_count(table, "period", row->period);
	sf_table_duration(table, "max", share->longest);
	if (row->event->fields & SF_HAS_RUNNABLE)
		sf_table_duration(table, "runnable", share->runnable);
	if (share->cut)
		sf_table_count(table, "cut", share->cut);
	else
		sf_table_none(table, "cut", SF_ALIGN_RIGHT);
}

static void put_sums(const struct sf_row *row, struct sf_table *table)
{
	sf_table_count(table, "samples", row->samples);
	sf_table_amount(table, "period", row->period, row->event->unit);
}

static void put_row(struct sf_shares *shares, const struct sf_row *row, const struct sf_tree *tree,
		    struct sf_table *table)
{
	bool stacks = shares->keep_paths && row->event->fields & SF_HAS_STACK;
	bool children =
		stacks && shares->follow_frames && shares->options->children != SF_CHILDREN_HIDDEN;
	bool ranked = shares->options->children == SF_CHILDREN_RANKED;
	struct share *share = row->data;

	sf_table_row(table, row->event);
	if (children && ranked)
		put_children(row, tree->total, table);
	sf_table_percent(table, children && !table->json ? "self" : "percent", row->period,
			 tree->total);
	if (children && !ranked)
		put_children(row, tree->total, table);
	if (shares->waits)
		put_wait_sums(row, table);
	else
		put_sums(row, table);
	sf_keys_put(shares->group.keys, &row->values, table);
	if (stacks && tree->graph)
		sf_tree_put(tree, share->stacks.at, share->stacks.count, table);
}

size_t sf_shares_put(struct sf_shares *shares, const struct sf_event *event, size_t max_rows,
		     struct sf_table *table)
{
	const struct sf_report_options *options = shares->options;
	struct sf_tree tree = {
		.chains = &shares->chains,
		.graph = options->graph,
		.weight_name = shares->waits ? "duration" : "period",
		.total = sf_group_rows(&shares->group, event)->period,
		.percent_limit =
			options->has_percent_limit ? options->percent_limit : DEFAULT_TREE_LIMIT,
	};
	struct sf_rows *rows;
	size_t count = 0;

	if (shares->keep_paths && event->fields & SF_HAS_STACK)
		count_children(shares, event);
	if (tree.graph)
		fill_trees(shares, event, &tree);
	rows = sf_group_sorted(&shares->group, event);
	sf_vec_for_each(at, rows) {
		const struct sf_row *row = *at;
		const struct share *share = row->data;

		/* Only --children lists mere callers. An earlier call may have left empty rows. */
		if (!row->samples &&
		    (options->children != SF_CHILDREN_RANKED || !share->children_samples))
			continue;
		if (sf_percent(row->rank, tree.total) >= options->percent_limit &&
		    count++ < max_rows)
			put_row(shares, row, &tree, table);
	}
	return count - sf_min(count, max_rows);
}
