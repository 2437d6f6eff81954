// SPDX-License-Identifier: LGPL-2.1
/* One HTML page: its markup, then the stacks as JSON, then the script that draws them. */
#include "base/embed.h"
#include "output/export/stacks.h"

SF_EMBED(flamegraph_html, "plugin/output/export/flamegraph.html");
SF_EMBED(flamegraph_js, "plugin/output/export/flamegraph.js");

/* A browser would hide control characters, so they are spelled out as on a terminal. */
static void put_visible(struct sf_json *json, const char *key, const char *text)
{
	sf_cleanup(free) char *visible = sf_visible(text);

	sf_json_str(json, key, visible);
}

static const char *kind_of(const struct sf_stacks *stacks, const struct sf_frame *frame)
{
	if (frame->dso == stacks->thread_dso || frame->id == stacks->truncated)
		return "group";
	return frame->kernel ? "kernel" : "user";
}

/* Each is [label, kind, file]. */
static void put_frames(const struct sf_stacks *stacks, const struct sf_labels *labels,
		       struct sf_json *json)
{
	sf_json_begin(json, "frames", '[');
	for (size_t id = 0; id < stacks->store.frames.count; id++) {
		const struct sf_frame *frame = stacks->store.frames.at[id];

		sf_json_newline(json);
		sf_json_begin(json, NULL, '[');
		sf_json_str(json, NULL, labels->names[id]->text);
		sf_json_word(json, NULL, kind_of(stacks, frame));
		put_visible(json, NULL, frame->dso ? frame->dso->text : "");
		sf_json_end(json, ']');
	}
	sf_json_end(json, ']');
}

/* Each is [samples, weight, how many frames it shares with the one before, its other frames...]. */
static void put_stacks(const struct sf_stacks *stacks, const struct sf_labels *labels,
		       const struct sf_series *series, struct sf_json *json)
{
	sf_json_begin(json, "stacks", '[');
	for (size_t i = 0; i < series->sums.count; i++) {
		const struct sf_stack_sum *sum = series->sums.at[i];
		u32 step = i ? sf_paths_shared(stacks, labels, series->sums.at[i - 1], sum) : 0;

		sf_json_newline(json);
		sf_json_begin(json, NULL, '[');
		sf_json_u64(json, NULL, sum->samples);
		sf_json_u64(json, NULL, sum->weight);
		sf_json_u64(json, NULL, step);
		for (; step < sf_path_length(sum); step++)
			sf_json_u64(json, NULL, sf_path_frame(stacks, sum, step));
		sf_json_end(json, ']');
	}
	sf_json_end(json, ']');
}

static void put_event(const struct sf_stacks *stacks, const struct sf_labels *labels,
		      const struct sf_series *series, struct sf_json *json)
{
	sf_cleanup(free) char *about = sf_series_describe(series);

	sf_json_newline(json);
	sf_json_begin(json, NULL, '{');
	put_visible(json, "name", series->name);
	put_visible(json, "unit", series->unit);
	put_visible(json, "about", about);
	sf_json_word(json, "kind", sf_kind_name(series->kind));
	put_stacks(stacks, labels, series, json);
	sf_json_end(json, '}');
}

static int write_page(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct sf_labels labels = sf_stacks_sort(stacks);
	struct sf_json json = { .out = out };

	sf_out_str(out, flamegraph_html);
	sf_out_str(out, "<script id=\"data\" type=\"application/json\">");
	sf_json_begin(&json, NULL, '{');
	sf_json_begin(&json, "sources", '[');
	sf_vec_for_each(source, &stacks->sources)
		put_visible(&json, NULL, *source);
	sf_json_end(&json, ']');
	sf_json_newline(&json);
	put_frames(stacks, &labels, &json);
	sf_json_newline(&json);
	sf_json_begin(&json, "events", '[');
	sf_vec_for_each(series, &stacks->series)
		put_event(stacks, &labels, *series, &json);
	sf_json_end(&json, ']');
	sf_json_end(&json, '}');
	sf_out_str(out, "</script>\n<script>\n");
	sf_out_str(out, flamegraph_js);
	sf_out_str(out, "</script>\n</html>\n");
	sf_labels_release(&labels);
	return 0;
}

int sf_export_flamegraph(const struct sf_export_options *options, struct sf_exporter **exporter,
			 struct sf_error *err)
{
	return sf_stacks_create(options, options->inlined ? SF_GRAIN_INLINE : SF_GRAIN_FUNCTION,
				write_page, exporter, err);
}
