// SPDX-License-Identifier: LGPL-2.1
/* One HTML page: its markup, then the stacks as JSON, then the script that draws them. */
#include "base/embed.h"
#include "output/export/branches.h"

SF_EMBED(flamegraph_html, "plugin/output/export/flamegraph.html");
SF_EMBED(flamegraph_js, "plugin/output/export/flamegraph.js");

/* While the data is larger than this, ever wider branches are joined. */
#define MAX_DATA   (9 * 1000 * 1000UL)
#define FIRST_PART (1 << 18)
#define LAST_PART  64

struct page {
	const struct sf_stacks *stacks;
	struct sf_labels labels;
	struct sf_json json;
	u64 part;    /* as for sf_branches_cut() */
	u32 *places; /* by frame: 1 + its index in @used, or 0 */
	SF_VEC(u32) used;
	struct sf_stack_step steps[SF_STACK_STEPS]; /* zeroed between uses */
	u32 thin; /* the frame that stands for the branches that were joined */
};

/* A browser would hide control characters, so they are spelled out as on a terminal. */
static void put_visible(struct sf_json *json, const char *key, const char *text)
{
	sf_cleanup(free) char *visible = sf_visible(text);

	sf_json_str(json, key, visible);
}

static const char *kind_of(const struct page *page, const struct sf_frame *frame)
{
	const struct sf_stacks *stacks = page->stacks;

	if (frame->dso == stacks->waker_dso)
		return "waker";
	if (frame->dso == stacks->thread_dso || frame->id == stacks->truncated ||
	    frame->id == page->thin)
		return "group";
	return frame->kernel ? "kernel" : "user";
}

/* Each is [label, kind, file]. */
static void put_frames(struct page *page)
{
	struct sf_json *json = &page->json;

	sf_json_begin(json, "frames", '[');
	sf_vec_for_each(id, &page->used) {
		const struct sf_frame *frame = page->stacks->store.frames.at[*id];

		sf_json_newline(json);
		sf_json_begin(json, NULL, '[');
		sf_json_str(json, NULL, page->labels.names[*id]->text);
		sf_json_word(json, NULL, kind_of(page, frame));
		put_visible(json, NULL, frame->dso ? frame->dso->text : "");
		sf_json_end(json, ']');
	}
	sf_json_end(json, ']');
}

static void put_frame(struct page *page, u32 id)
{
	if (!page->places[id]) {
		*sf_vec_add(&page->used) = id;
		page->places[id] = page->used.count;
	}
	sf_json_u64(&page->json, NULL, page->places[id] - 1);
}

/* The weight that every sample of @series has, or 0. */
static u64 common_weight(const struct sf_series *series)
{
	u64 each = 0;

	sf_vec_for_each(sum, &series->sums) {
		sf_vec_for_each(step, &(*sum)->steps) {
			each = each ?: step->weight / step->samples;
			if (step->weight != each * step->samples)
				return 0;
		}
	}
	return each;
}

/* For each step that has any: how many steps on it is, its samples, and unless @each its weight. */
static void put_steps(struct page *page, const struct sf_branch_path *path, u64 each)
{
	u64 first = page->stacks->first / page->stacks->step, previous = 0, from = SF_STACK_STEPS,
	    to = 0;
	struct sf_stack_step *steps = page->steps;

	sf_vec_for_each(sum, &path->sums) {
		sf_vec_for_each(step, &(*sum)->steps) {
			steps[step->step - first].samples += step->samples;
			steps[step->step - first].weight += step->weight;
			from = sf_min(from, step->step - first);
			to = sf_max(to, step->step - first);
		}
	}
	for (u64 i = from; i <= to; i++) {
		if (!steps[i].samples)
			continue;
		sf_json_u64(&page->json, NULL, i - previous);
		sf_json_u64(&page->json, NULL, steps[i].samples);
		if (!each)
			sf_json_u64(&page->json, NULL, steps[i].weight);
		steps[i] = (struct sf_stack_step){ 0 };
		previous = i;
	}
}

/* Without times: its samples and its weight, then with --diff those of the base. */
static void put_totals(struct page *page, const struct sf_branch_path *path)
{
	u64 totals[4] = { 0 };

	sf_vec_for_each(sum, &path->sums) {
		totals[0] += (*sum)->samples;
		totals[1] += (*sum)->weight;
		totals[2] += (*sum)->base_samples;
		totals[3] += (*sum)->base_weight;
	}
	for (size_t i = 0; i < (page->stacks->options->diff ? 4 : 2); i++)
		sf_json_u64(&page->json, NULL, totals[i]);
}

/* Each is [[its sums], how many frames it shares with the one before, its other frames...]. */
static void put_stacks(struct page *page, const struct sf_series *series, u64 each)
{
	struct sf_branch_paths paths =
		sf_branches_cut(page->stacks, &page->labels, series, page->part);
	struct sf_json *json = &page->json;

	sf_json_begin(json, "stacks", '[');
	for (size_t i = 0; i < paths.count; i++) {
		const struct sf_branch_path *path = &paths.at[i];
		u32 step = i ? sf_paths_shared(page->stacks, &page->labels, *path[-1].sums.at,
					       *path->sums.at) :
			       0;

		step = i ? sf_min(step, sf_min(path[-1].length, path->length)) : 0;
		sf_json_newline(json);
		sf_json_begin(json, NULL, '[');
		sf_json_begin(json, NULL, '[');
		if (page->stacks->step)
			put_steps(page, path, each);
		else
			put_totals(page, path);
		sf_json_end(json, ']');
		sf_json_u64(json, NULL, step);
		for (; step < path->length; step++)
			put_frame(page, sf_path_frame(page->stacks, *path->sums.at, step));
		if (path->cut)
			put_frame(page, page->thin);
		sf_json_end(json, ']');
	}
	sf_json_end(json, ']');
	sf_branch_paths_release(&paths);
}

static void put_event(struct page *page, const struct sf_series *series)
{
	sf_cleanup(free) char *about = sf_series_describe(series);
	struct sf_json *json = &page->json;
	u64 each = common_weight(series);

	sf_json_newline(json);
	sf_json_begin(json, NULL, '{');
	put_visible(json, "name", series->name);
	put_visible(json, "unit", series->unit);
	put_visible(json, "about", series->filters.count ? about : "not recorded");
	if (page->stacks->options->diff)
		put_visible(json, "base", series->base_about ?: "not recorded");
	sf_json_word(json, "kind", sf_kind_name(series->kind));
	sf_json_u64(json, "each", each);
	put_stacks(page, series, each);
	sf_json_end(json, '}');
}

static void put_data(struct page *page)
{
	const struct sf_stacks *stacks = page->stacks;
	struct sf_json *json = &page->json;

	sf_json_begin(json, NULL, '{');
	sf_json_begin(json, "sources", '[');
	sf_vec_for_each(source, &stacks->sources)
		put_visible(json, NULL, *source);
	sf_json_end(json, ']');
	sf_json_bool(json, "diff", stacks->options->diff);
	sf_json_u64(json, "part", page->part);
	if (stacks->step && stacks->series.count) {
		sf_json_u64(json, "step", stacks->step);
		sf_json_u64(json, "first", stacks->first / stacks->step);
		sf_json_u64(json, "steps",
			    stacks->last / stacks->step - stacks->first / stacks->step + 1);
	}
	sf_json_begin(json, "events", '[');
	sf_vec_for_each(series, &stacks->series)
		put_event(page, *series);
	sf_json_end(json, ']');
	sf_json_newline(json);
	put_frames(page);
	sf_json_end(json, '}');
}

static int write_page(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct sf_frame thin = { .sym = sf_session_str(&stacks->store, "[thin branches]") };
	struct page page = { stacks, .thin = sf_session_frame(&stacks->store, &thin)->id };
	struct sf_out data = { .fd = SF_OUT_MEMORY };

	page.labels = sf_stacks_sort(stacks);
	for (;; page.part = page.part ? page.part / 2 : FIRST_PART) {
		page.places = sf_alloc(stacks->store.frames.count, sizeof(*page.places));
		page.json = (struct sf_json){ .out = &data };
		data.len = page.used.count = 0;
		put_data(&page);
		free(page.places);
		if (data.len < MAX_DATA || page.part == LAST_PART)
			break;
	}
	sf_out_str(out, flamegraph_html);
	sf_out_str(out, "<script id=\"data\" type=\"application/json\">");
	sf_out_bytes(out, data.data, data.len);
	sf_out_str(out, "</script>\n<script>\n");
	sf_out_str(out, flamegraph_js);
	sf_out_str(out, "</script>\n</html>\n");
	sf_out_release(&data);
	sf_labels_release(&page.labels);
	free(page.used.at);
	return 0;
}

int sf_export_flamegraph(const struct sf_export_options *options, struct sf_exporter **exporter,
			 struct sf_error *err)
{
	struct sf_stacks_format format = { options->inlined ? SF_GRAIN_INLINE : SF_GRAIN_FUNCTION,
					   write_page, .is_page = true };

	return sf_stacks_create(options, format, exporter, err);
}
