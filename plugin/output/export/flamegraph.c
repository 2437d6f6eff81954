// SPDX-License-Identifier: LGPL-2.1
/* One HTML page: its markup, then the stacks as JSON, then the script that draws them. */
#include "base/embed.h"
#include "output/export/stacks.h"

SF_EMBED(flamegraph_html, "plugin/output/export/flamegraph.html");
SF_EMBED(flamegraph_js, "plugin/output/export/flamegraph.js");

/* A browser would hide control characters, so they are spelled out as on a terminal. */
static void put_visible(struct sf_out *out, const char *text)
{
	sf_cleanup(free) char *visible = sf_visible(text);

	sf_out_json_str(out, visible);
}

static const char *kind_of(const struct sf_stacks *stacks, const struct sf_frame *frame)
{
	if (frame->dso == stacks->thread_dso || frame->id == stacks->truncated)
		return "group";
	return frame->kernel ? "kernel" : "user";
}

/* Each is [label, kind, file]. */
static void put_frames(const struct sf_stacks *stacks, const struct sf_labels *labels,
		       struct sf_out *out)
{
	for (size_t id = 0; id < stacks->store.frames.count; id++) {
		const struct sf_frame *frame = stacks->store.frames.at[id];

		sf_out_str(out, id ? ",\n[" : "\n[");
		sf_out_json_str(out, labels->names[id]->text);
		sf_out_printf(out, ",\"%s\",", kind_of(stacks, frame));
		put_visible(out, frame->dso ? frame->dso->text : "");
		sf_out_char(out, ']');
	}
}

/* Each is [samples, weight, how many frames it shares with the one before, its other frames...]. */
static void put_stacks(const struct sf_stacks *stacks, const struct sf_labels *labels,
		       const struct sf_series *series, struct sf_out *out)
{
	for (size_t i = 0; i < series->sums.count; i++) {
		const struct sf_stack_sum *sum = series->sums.at[i];
		u32 step = i ? sf_paths_shared(stacks, labels, series->sums.at[i - 1], sum) : 0;

		sf_out_printf(out, "%s\n[%llu,%llu,%u", i ? "," : "", sum->samples, sum->weight,
			      step);
		for (; step < sf_path_length(sum); step++) {
			sf_out_char(out, ',');
			sf_out_u64(out, sf_path_frame(stacks, sum, step));
		}
		sf_out_char(out, ']');
	}
}

static void put_event(const struct sf_stacks *stacks, const struct sf_labels *labels,
		      const struct sf_series *series, struct sf_out *out)
{
	sf_cleanup(free) char *about = sf_series_describe(series);

	sf_out_str(out, "\n{\"name\":");
	put_visible(out, series->name);
	sf_out_str(out, ",\"unit\":");
	put_visible(out, series->unit);
	sf_out_str(out, ",\"about\":");
	put_visible(out, about);
	sf_out_printf(out, ",\"kind\":\"%s\",\"stacks\":[", sf_kind_name(series->kind));
	put_stacks(stacks, labels, series, out);
	sf_out_str(out, "]}");
}

static int write_page(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct sf_labels labels = sf_stacks_sort(stacks);

	sf_out_str(out, flamegraph_html);
	sf_out_str(out, "<script id=\"data\" type=\"application/json\">{\"sources\":[");
	sf_vec_for_each(source, &stacks->sources) {
		sf_out_str(out, source == stacks->sources.at ? "" : ",");
		put_visible(out, *source);
	}
	sf_out_str(out, "],\n\"frames\":[");
	put_frames(stacks, &labels, out);
	sf_out_str(out, "],\n\"events\":[");
	sf_vec_for_each(series, &stacks->series) {
		sf_out_str(out, series == stacks->series.at ? "" : ",");
		put_event(stacks, &labels, *series, out);
	}
	sf_out_str(out, "]}</script>\n<script>\n");
	sf_out_str(out, flamegraph_js);
	sf_out_str(out, "</script>\n</html>\n");
	free(labels.names);
	free(labels.ranks);
	return 0;
}

int sf_export_flamegraph(const struct sf_export_options *options, struct sf_exporter **exporter,
			 struct sf_error *err)
{
	return sf_stacks_create(options, options->inlined ? SF_GRAIN_INLINE : SF_GRAIN_FUNCTION,
				write_page, exporter, err);
}
