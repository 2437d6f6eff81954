// SPDX-License-Identifier: LGPL-2.1
#include "output/export/stacks.h"

#include "output/aggregate/table.h"

struct order {
	const struct sf_stacks *stacks;
	const struct sf_labels *labels;
};

static u32 pseudo_frame(struct sf_stacks *stacks, const char *name, size_t len,
			const struct sf_name *dso)
{
	struct sf_frame frame = { .sym = sf_session_name(&stacks->store, name, len), .dso = dso };

	return sf_session_frame(&stacks->store, &frame)->id;
}

static struct sf_series *find_series(struct sf_stacks *stacks, const char *name)
{
	sf_vec_for_each(series, &stacks->series)
		if (!strcmp((*series)->name, name))
			return *series;
	return NULL;
}

static struct sf_series *add_series(struct sf_stacks *stacks, const char *name,
				    const struct sf_event *event)
{
	struct sf_series *series = sf_new(struct sf_series);

	series->index = stacks->series.count;
	series->name = sf_strdup(name);
	series->unit = sf_strdup(event->unit);
	series->kind = event->kind;
	*sf_vec_add(&stacks->series) = series;
	return series;
}

/*
 * An event is merged with one of the same name, kind and unit from an earlier input, but never with
 * another event of its own input.
 */
static struct sf_series *match_series(struct sf_stacks *stacks, const struct sf_event *event)
{
	for (unsigned int nth = 1;; nth++) {
		sf_cleanup(free) char *name =
			nth > 1 ? sf_format("%s #%u", event->name, nth) : sf_strdup(event->name);
		struct sf_series *series = find_series(stacks, name);

		if (!series)
			series = add_series(stacks, name, event);
		if (series->input != stacks->sources.count && series->kind == event->kind &&
		    !strcmp(series->unit, event->unit)) {
			series->input = stacks->sources.count;
			return series;
		}
	}
}

static struct sf_series *series_of(struct sf_stacks *stacks, const struct sf_event *event)
{
	while (sf_unlikely(stacks->by_event.count <= event->index)) {
		struct sf_series *series =
			match_series(stacks, stacks->session->events.at[stacks->by_event.count]);

		*sf_vec_add(&stacks->by_event) = series;
	}
	return stacks->by_event.at[event->index];
}

static u32 thread_of(struct sf_stacks *stacks, const struct sf_record *record)
{
	static const char unknown[SF_COMM_LEN] = SF_UNKNOWN;
	bool named = sf_record_has(record, SF_HAS_COMM) && record->v.comm[0];
	const char *comm = named ? record->v.comm : unknown;

	if (memcmp(comm, stacks->comm, SF_COMM_LEN) != 0) {
		memcpy(stacks->comm, comm, SF_COMM_LEN);
		stacks->comm_frame = pseudo_frame(stacks, comm, SF_COMM_LEN, stacks->thread_dso);
	}
	return stacks->comm_frame;
}

static bool sum_matches(const void *value, const void *wanted)
{
	const struct sf_stack_sum *a = value, *b = wanted;

	return a->chain == b->chain && a->series == b->series && a->thread == b->thread;
}

static struct sf_stack_sum *find_sum(struct sf_stacks *stacks, struct sf_series *series,
				     const struct sf_chain *chain, u32 thread)
{
	struct sf_stack_sum wanted = { chain, series->index, thread };
	u64 hash = sf_hash_mix((u64)thread << 32 | chain->id, (u64)series->index << 48);
	struct sf_stack_sum *sum = sf_map_find(&stacks->index, hash, sum_matches, &wanted);

	if (!sum) {
		sum = sf_new(struct sf_stack_sum);
		*sum = wanted;
		sf_map_add(&stacks->index, hash, sum);
		*sf_vec_add(&series->sums) = sum;
	}
	return sum;
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(sink, struct sf_stacks, sink);
	struct sf_series *series;
	struct sf_stack_sum *sum;
	struct sf_chain *chain;
	u32 thread;

	/* A span has no stack, and its time is that of the records in it. */
	if (!sf_kind_is_data(record->kind) || record->kind == SF_KIND_SPAN)
		return 0;
	series = series_of(stacks, record->event);
	thread = thread_of(stacks, record);
	chain = sf_chains_add(&stacks->chains, record);
	sum = chain->memo;
	if (!sum || sum->series != series->index || sum->thread != thread)
		chain->memo = sum = find_sum(stacks, series, chain, thread);
	sum->samples++;
	sum->weight += sf_record_weight(record);
	series->weight += sf_record_weight(record);
	return 0;
}

/* There is nothing to free: the sink is part of the exporter. */
static void leave_sink(struct sf_sink *sink)
{
}

static int begin(struct sf_exporter *exporter, struct sf_session *session, const char *path,
		 struct sf_sink **sink, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);
	const struct sf_origin *origin = &session->origin;

	*sf_vec_add(&stacks->sources) =
		sf_format("%s%s%s%s%s", path, origin->hostname ? " from " : "",
			  origin->hostname ? origin->hostname : "", origin->cmdline ? ": " : "",
			  origin->cmdline ? origin->cmdline : "");
	sf_chains_forget_input(&stacks->chains);
	stacks->by_event.count = 0;
	stacks->session = session;
	*sink = &stacks->sink;
	return 0;
}

static void add_counts(struct sf_stacks *stacks, const struct sf_event *event)
{
	struct sf_series *series = series_of(stacks, event);
	const struct sf_name *filter =
		sf_session_str(&stacks->store, event->filter ? event->filter : "none");

	series->cut |= stacks->session->origin.cut;
	series->counts.kept += event->total.kept;
	series->counts.filtered += event->total.filtered;
	series->counts.lost += event->total.lost;
	series->counts.uncounted += event->total.uncounted;
	series->counts.breaks += event->total.breaks;
	series->counts.throttled += event->total.throttled;
	series->counts.filtered_duration += event->total.filtered_duration;
	series->counts.enabled += event->total.enabled;
	series->counts.off_pmu += event->total.off_pmu;
	series->counts.lost_estimated += event->total.lost_estimated;
	sf_vec_for_each(known, &series->filters)
		if (*known == filter)
			return;
	*sf_vec_add(&series->filters) = filter;
}

static int commit(struct sf_exporter *exporter, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);
	const struct sf_origin *origin = &stacks->session->origin;

	if (origin->end > origin->start)
		stacks->duration += origin->end - origin->start;
	sf_vec_for_each(event, &stacks->session->events)
		add_counts(stacks, *event);
	return 0;
}

static void free_series(struct sf_series *series)
{
	free(series->name);
	free(series->unit);
	free(series->filters.at);
	free(series->sums.at);
	free(series);
}

static int finish(struct sf_exporter *exporter, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);
	size_t used = 0;
	int ret;

	sf_vec_for_each(series, &stacks->series) {
		if ((*series)->sums.count)
			stacks->series.at[used++] = *series;
		else
			free_series(*series);
	}
	stacks->series.count = used;
	if (!used)
		sf_warn("there are no samples to export; report --stat tells what became of them");
	ret = stacks->write(stacks, &stacks->target.out, err);
	return ret ? ret : sf_export_file_commit(&stacks->target, err);
}

static void destroy(struct sf_exporter *exporter)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);

	sf_vec_for_each(series, &stacks->series)
		free_series(*series);
	sf_vec_for_each(source, &stacks->sources)
		free(*source);
	free(stacks->series.at);
	free(stacks->sources.at);
	free(stacks->by_event.at);
	sf_map_release(&stacks->index, free);
	sf_chains_release(&stacks->chains);
	sf_session_release(&stacks->store);
	sf_export_file_release(&stacks->target);
	free(stacks);
}

int sf_stacks_create(const struct sf_export_options *options, enum sf_grain grain,
		     sf_stacks_write_fn *write, struct sf_exporter **exporter, struct sf_error *err)
{
	struct sf_stacks *stacks = sf_new(struct sf_stacks);
	u64 lines = grain == SF_GRAIN_FUNCTION ? 0 : SF_HAS_SRCLINE;

	stacks->exporter = (struct sf_exporter){
		.keeps_damaged = true,
		.begin = begin,
		.commit = commit,
		.finish = finish,
		.destroy = destroy,
	};
	stacks->sink = (struct sf_sink){
		.wants = SF_HAS_COMM | SF_HAS_FRAME | SF_HAS_STACK | lines,
		.record = take_record,
		.destroy = leave_sink,
	};
	stacks->chains = (struct sf_chains){ .store = &stacks->store, .grain = grain };
	stacks->truncated = pseudo_frame(stacks, SF_TRUNCATED, sizeof(SF_TRUNCATED), NULL);
	stacks->thread_dso = sf_session_str(&stacks->store, "[thread]");
	stacks->options = options;
	stacks->write = write;
	*exporter = &stacks->exporter;
	return sf_export_file_open(&stacks->target, options->target, err);
}

static int compare_labels(const void *left, const void *right, void *names)
{
	const struct sf_name *const *name = names;

	return strcmp(name[*(const u32 *)left]->text, name[*(const u32 *)right]->text);
}

static struct sf_labels make_labels(struct sf_session *store)
{
	size_t count = store->frames.count;
	struct sf_labels labels = { sf_alloc(count, sizeof(struct sf_name *)),
				    sf_alloc(count, sizeof(u32)) };
	sf_cleanup(free) u32 *order = sf_alloc(count, sizeof(u32));
	struct sf_out text;

	sf_out_init(&text, SF_OUT_MEMORY);
	for (u32 id = 0; id < count; id++) {
		text.len = 0;
		sf_frame_label(&text, store->frames.at[id]);
		labels.names[id] = sf_session_name(store, text.data, text.len);
		order[id] = id;
	}
	sf_out_release(&text);
	qsort_r(order, count, sizeof(u32), compare_labels, labels.names);
	for (size_t i = 1; i < count; i++)
		labels.ranks[order[i]] = labels.ranks[order[i - 1]] +
					 (labels.names[order[i]] != labels.names[order[i - 1]]);
	return labels;
}

u32 sf_paths_shared(const struct sf_stacks *stacks, const struct sf_labels *labels,
		    const struct sf_stack_sum *a, const struct sf_stack_sum *b)
{
	u32 most = sf_min(sf_path_length(a), sf_path_length(b)), step = 0;

	while (step < most && labels->ranks[sf_path_frame(stacks, a, step)] ==
				      labels->ranks[sf_path_frame(stacks, b, step)])
		step++;
	return step;
}

static int compare_paths(const void *left, const void *right, void *context)
{
	const struct sf_stack_sum *a = *(struct sf_stack_sum *const *)left;
	const struct sf_stack_sum *b = *(struct sf_stack_sum *const *)right;
	const struct order *order = context;
	const u32 *ranks = order->labels->ranks;
	u32 step = sf_paths_shared(order->stacks, order->labels, a, b);

	if (step == sf_path_length(a) || step == sf_path_length(b))
		return (step < sf_path_length(a)) - (step < sf_path_length(b));
	return ranks[sf_path_frame(order->stacks, a, step)] <
			       ranks[sf_path_frame(order->stacks, b, step)] ?
		       -1 :
		       1;
}

struct sf_labels sf_stacks_sort(struct sf_stacks *stacks)
{
	struct sf_labels labels = make_labels(&stacks->store);
	struct order order = { stacks, &labels };

	sf_vec_for_each(series, &stacks->series)
		qsort_r((*series)->sums.at, (*series)->sums.count, sizeof(struct sf_stack_sum *),
			compare_paths, &order);
	return labels;
}

char *sf_visible(const char *text)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_text(&out, text, strlen(text));
	return sf_out_take(&out);
}

char *sf_series_describe(const struct sf_series *series)
{
	sf_cleanup(free) char *counts = sf_counts_text(&series->counts, series->kind);
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_printf(&out, "%s%s; filter:", counts, series->cut ? "; " SF_CUT_OFF : "");
	sf_vec_for_each(filter, &series->filters)
		sf_out_printf(
			&out, "%s %s",
			filter == series->filters.at ? "" : "; in another input:", (*filter)->text);
	return sf_out_take(&out);
}
