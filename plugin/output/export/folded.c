// SPDX-License-Identifier: LGPL-2.1
/* One line for each stack: its frames from the outermost on with ';' between, then its weight. */
#include "output/export/stacks.h"

/*
 * The format has no escapes, so what a reader would take for syntax is written as \xNN: a
 * semicolon, a leading '#', and a space at either end or before a number that ends the name.
 */
static char *fold_label(const char *label)
{
	size_t len = strlen(label), number = len;
	struct sf_out out;

	while (number && strchr("0123456789.", label[number - 1]))
		number--;
	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t i = 0; i < len; i++) {
		char c = label[i];

		if (c == ';' || (c == '#' && !i) || (c == ' ' && (!i || i + 1 == number)))
			sf_out_printf(&out, "\\x%02x", c);
		else
			sf_out_char(&out, c);
	}
	return sf_out_take(&out);
}

static const struct sf_name *store_folded(struct sf_stacks *stacks, const char *label)
{
	sf_cleanup(free) char *folded = fold_label(label);

	return sf_session_str(&stacks->store, folded);
}

/* With several events, each one's stacks get a root frame with its name and unit. */
static const struct sf_name *root_of(struct sf_stacks *stacks, const struct sf_series *series)
{
	sf_cleanup(free) char *root = sf_format("%s (%s)", series->name, series->unit);
	sf_cleanup(free) char *label = sf_visible(root);

	return stacks->series.count > 1 ? store_folded(stacks, label) : NULL;
}

static void put_path(const struct sf_stacks *stacks, const struct sf_labels *labels,
		     const struct sf_stack_sum *sum, struct sf_out *out)
{
	u32 length = sf_path_length(sum);

	for (u32 step = 0; step < length; step++) {
		const struct sf_name *label = labels->names[sf_path_frame(stacks, sum, step)];

		sf_out_bytes(out, label->text, label->len);
		sf_out_char(out, step + 1 < length ? ';' : ' ');
	}
}

static void put_series(struct sf_stacks *stacks, const struct sf_labels *labels,
		       const struct sf_series *series, struct sf_out *out)
{
	const struct sf_name *root = root_of(stacks, series);
	u64 weight = 0, base = 0;

	for (size_t i = 0; i < series->sums.count; i++) {
		const struct sf_stack_sum *sum = series->sums.at[i];
		struct sf_stack_sum *const *next = &series->sums.at[i + 1];

		/* Functions of one name in different DSOs make one line. */
		weight += sum->weight;
		base += sum->base_weight;
		if (i + 1 < series->sums.count &&
		    sf_paths_shared(stacks, labels, sum, *next) == sf_path_length(*next))
			continue;
		if (root)
			sf_out_printf(out, "%s;", root->text);
		put_path(stacks, labels, sum, out);
		if (stacks->options->diff)
			sf_out_printf(out, "%llu ", base);
		sf_out_u64(out, weight);
		sf_out_char(out, '\n');
		weight = base = 0;
	}
}

static int write_folded(struct sf_stacks *stacks, struct sf_out *out, struct sf_error *err)
{
	struct sf_labels labels = sf_stacks_sort(stacks);

	for (size_t id = 0; id < stacks->store.frames.count; id++)
		labels.names[id] = store_folded(stacks, labels.names[id]->text);
	sf_vec_for_each(series, &stacks->series)
		put_series(stacks, &labels, *series, out);
	sf_out_flush(out);
	/* A header in the file would break its readers. */
	sf_vec_for_each(series, &stacks->series) {
		sf_cleanup(free) char *about = sf_series_describe(*series);

		sf_note("%s is weighed in %s: %s", (*series)->name, (*series)->unit, about);
	}
	if (stacks->series.count > 1)
		sf_warn("each event has a root frame of its own, and a total over them means nothing; to pick one, use --filter 'event == \"%s\"'",
			stacks->series.at[0]->name);
	sf_labels_release(&labels);
	return 0;
}

int sf_export_folded(const struct sf_export_options *options, struct sf_exporter **exporter,
		     struct sf_error *err)
{
	return sf_stacks_create(
		options,
		(struct sf_stacks_format){ options->inlined ? SF_GRAIN_INLINE : SF_GRAIN_FUNCTION,
					   write_folded },
		exporter, err);
}
