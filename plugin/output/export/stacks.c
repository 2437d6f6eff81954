// SPDX-License-Identifier: LGPL-2.1
#include "output/export/stacks.h"

#include "output/aggregate/table.h"

#define WAKER_DSO "[waker]"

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
	const char *wanted = event->name;

	sf_vec_for_each(own, &stacks->now.events)
		if (own->index == event->index &&
		    sf_outline_partner(&stacks->now, own, &stacks->base))
			wanted = sf_outline_partner(&stacks->now, own, &stacks->base)->name;
	for (unsigned int nth = 1;; nth++) {
		sf_cleanup(free) char *name =
			nth > 1 ? sf_format("%s #%u", wanted, nth) : sf_strdup(wanted);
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
	static const char unknown[SF_COMM_LEN] = SF_UNKNOWN, all[SF_COMM_LEN] = "all threads";
	bool named = sf_record_has(record, SF_HAS_COMM) && record->v.comm[0];
	const char *comm = named ? record->v.comm : unknown;

	/* A program that was built again often has another name. */
	if (stacks->options->diff)
		comm = all;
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

static bool is_in_base(const struct sf_stacks *stacks)
{
	return stacks->options->diff && stacks->sources.count == 1;
}

/* The steps have 1 or 2 for their first digit, so each is a multiple of the one before. */
static void lengthen_steps(struct sf_stacks *stacks)
{
	u64 digit = stacks->step, factor;

	while (digit > 2)
		digit /= 10;
	factor = digit == 1 ? 2 : 5;
	stacks->step *= factor;
	sf_map_for_each(slot, &stacks->index) {
		struct sf_stack_sum *sum = slot->value;
		size_t count = 0;

		sf_vec_for_each(old, &sum->steps) {
			struct sf_stack_step *last = count ? &sum->steps.at[count - 1] : NULL;

			old->step /= factor;
			if (last && last->step == old->step) {
				last->samples += old->samples;
				last->weight += old->weight;
			} else {
				sum->steps.at[count++] = *old;
			}
		}
		sum->steps.count = count;
	}
}

static void add_to_step(struct sf_stacks *stacks, struct sf_stack_sum *sum,
			const struct sf_record *record)
{
	u64 elapsed = record->v.elapsed;

	stacks->first = sf_min(stacks->first, elapsed);
	stacks->last = sf_max(stacks->last, elapsed);
	while (stacks->last / stacks->step - stacks->first / stacks->step >= SF_STACK_STEPS)
		lengthen_steps(stacks);
	if (!sum->steps.count || sum->steps.at[sum->steps.count - 1].step != elapsed / stacks->step)
		sf_vec_add(&sum->steps)->step = elapsed / stacks->step;
	sum->steps.at[sum->steps.count - 1].samples++;
	sum->steps.at[sum->steps.count - 1].weight += sf_record_weight(record);
}

/* Puts the waker's name on the stack of a wait, and the waker's own stack on that. */
static struct sf_stack with_waker(struct sf_stacks *stacks, const struct sf_wait *wait,
				  struct sf_stack stack)
{
	sf_cleanup(free) char *name =
		sf_format("woken by %.*s", SF_COMM_LEN,
			  wait->waker.interrupt ? SF_INTERRUPT : wait->waker.comm);
	struct sf_frame joint = { .sym = sf_session_str(stacks->session, name),
				  .dso = sf_session_str(stacks->session, WAKER_DSO) };

	stacks->joined.count = 0;
	for (u32 i = 0; i < wait->waker.stack.depth; i++)
		*sf_vec_add(&stacks->joined) = wait->waker.stack.frames[i];
	*sf_vec_add(&stacks->joined) = sf_session_frame(stacks->session, &joint);
	for (u32 i = 0; i < stack.depth; i++)
		*sf_vec_add(&stacks->joined) = stack.frames[i];
	return (struct sf_stack){ stacks->joined.at, stacks->joined.count, stack.truncated };
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(sink, struct sf_stacks, sink);
	struct sf_series *series;
	struct sf_stack_sum *sum;
	struct sf_chain *chain;
	struct sf_stack stack;
	u32 thread;

	stacks->last_time = sf_max(stacks->last_time, record->v.time);
	/* A span has no stack, and its time is that of the records in it. */
	if (!sf_kind_is_data(record->kind) || record->kind == SF_KIND_SPAN)
		return 0;
	series = series_of(stacks, record->event);
	series->idle.others = stacks->index.count;
	if (stacks->format.is_page && !stacks->options->idle &&
	    sf_idle_takes(&series->idle, record))
		return 0;
	thread = thread_of(stacks, record);
	stack = sf_chains_stack_of(&stacks->chains, record);
	if (stacks->format.is_page && sf_record_has(record, SF_HAS_WAKER))
		stack = with_waker(stacks, &record->wait, stack);
	chain = sf_chains_add_stack(&stacks->chains, &stack);
	sum = chain->memo;
	if (!sum || sum->series != series->index || sum->thread != thread)
		chain->memo = sum = find_sum(stacks, series, chain, thread);
	sum->samples++;
	sum->weight += sf_record_weight(record);
	series->weight += sf_record_weight(record);
	if (!sf_record_has(record, SF_HAS_TIME))
		stacks->step = 0;
	if (stacks->step)
		add_to_step(stacks, sum, record);
	return 0;
}

/* There is nothing to free: the sink is part of the exporter. */
static void leave_sink(struct sf_sink *sink)
{
}

static bool has_stacks(const struct sf_event *event)
{
	return event->kind != SF_KIND_SPAN;
}

static int begin(struct sf_exporter *exporter, struct sf_session *session, const char *path,
		 struct sf_sink **sink, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);
	const struct sf_origin *origin = &session->origin;
	bool first = !stacks->sources.count;

	*sf_vec_add(&stacks->sources) = sf_format(
		"%s%s%s%s%s%s", stacks->options->diff && first ? "base: " : "", path,
		origin->hostname ? " from " : "", origin->hostname ? origin->hostname : "",
		origin->cmdline ? ": " : "", origin->cmdline ? origin->cmdline : "");
	sf_chains_forget_input(&stacks->chains);
	stacks->by_event.count = 0;
	stacks->session = session;
	stacks->last_time = 0;
	if (stacks->options->diff && !first)
		sf_outline_take(&stacks->now, session, 0, has_stacks);
	if (sf_origin_has_ticks(origin))
		stacks->step = 0;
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

/* What has been summed up so far becomes the base. */
static void set_base_aside(struct sf_stacks *stacks)
{
	sf_outline_take(&stacks->base, stacks->session, stacks->last_time, has_stacks);
	sf_vec_for_each(at, &stacks->series) {
		struct sf_series *series = *at;

		series->base_about = sf_series_describe(series);
		series->base_weight = series->weight;
		series->counts = (struct sf_counts){ 0 };
		series->idle = (struct sf_idle){ 0 };
		series->weight = series->filters.count = series->cut = 0;
		sf_vec_for_each(sum, &series->sums)
			**sum = (struct sf_stack_sum){ (*sum)->chain, (*sum)->series,
						       (*sum)->thread,
						       .base_samples = (*sum)->samples,
						       .base_weight = (*sum)->weight };
	}
}

static int commit(struct sf_exporter *exporter, struct sf_error *err)
{
	struct sf_stacks *stacks = container_of(exporter, struct sf_stacks, exporter);
	const struct sf_origin *origin = &stacks->session->origin;

	if (origin->end > origin->start)
		stacks->duration += origin->end - origin->start;
	sf_vec_for_each(event, &stacks->session->events)
		add_counts(stacks, *event);
	if (is_in_base(stacks)) {
		set_base_aside(stacks);
	} else if (stacks->options->diff) {
		sf_outline_take(&stacks->now, stacks->session, stacks->last_time, has_stacks);
		sf_outlines_warn(&stacks->base, &stacks->now);
	}
	return 0;
}

static void free_series(struct sf_series *series)
{
	free(series->name);
	free(series->unit);
	free(series->base_about);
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
	ret = stacks->format.write(stacks, &stacks->target.out, err);
	return ret ? ret : sf_export_file_commit(&stacks->target, err);
}

static void free_sum(void *sum)
{
	free(((struct sf_stack_sum *)sum)->steps.at);
	free(sum);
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
	free(stacks->joined.at);
	sf_outline_release(&stacks->base);
	sf_outline_release(&stacks->now);
	sf_map_release(&stacks->index, free_sum);
	sf_chains_release(&stacks->chains);
	sf_session_release(&stacks->store);
	sf_export_file_release(&stacks->target);
	free(stacks);
}

int sf_stacks_create(const struct sf_export_options *options, struct sf_stacks_format format,
		     struct sf_exporter **exporter, struct sf_error *err)
{
	struct sf_stacks *stacks = sf_new(struct sf_stacks);
	u64 lines = format.grain == SF_GRAIN_FUNCTION ? 0 : SF_HAS_SRCLINE;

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
	stacks->chains = (struct sf_chains){ .store = &stacks->store,
					     .grain = format.grain,
					     .skips_scheduler = format.is_page };
	stacks->truncated = pseudo_frame(stacks, SF_TRUNCATED, sizeof(SF_TRUNCATED), NULL);
	stacks->thread_dso = sf_session_str(&stacks->store, "[thread]");
	stacks->options = options;
	stacks->waker_dso = sf_session_str(&stacks->store, WAKER_DSO);
	stacks->step = format.is_page && !options->diff ? NSEC_PER_USEC : 0;
	stacks->first = UINT64_MAX;
	stacks->format = format;
	*exporter = &stacks->exporter;
	return sf_export_file_open(&stacks->target, options->target, format.gzip, err);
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
	if (series->idle.threads)
		sf_out_printf(&out, "; " SF_IDLE_NOTE, series->idle.threads,
			      sf_duration_text(series->idle.duration).text);
	return sf_out_take(&out);
}
