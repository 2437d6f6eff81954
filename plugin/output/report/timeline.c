// SPDX-License-Identifier: LGPL-2.1
/* report --timeline: each event in steps of time, with what led in each. */
#include "output/aggregate/group.h"
#include "output/aggregate/idle.h"
#include "output/report/report.h"

#define COLUMNS	  "elapsed,lost,gaps,share,leading_percent"
#define MAX_STEPS 100000
/* Without a given step, records are summed in up to FINE_STEPS, and shown in up to SHOWN_STEPS. */
#define FINE_STEPS  400
#define SHOWN_STEPS 40

/* What one event, or one of its rows, had in one step. */
struct cell {
	const void *of;
	const struct sf_row *row; /* for an event's cell, the leading one once that is known */
	u64 step;
	u64 period;
	u64 row_period;
	u64 samples;
	u64 lost;
	u64 gaps; /* other than counted losses */
};

struct timeline {
	struct sf_sink sink;
	struct sf_session *session;
	const struct sf_report_options *options;
	struct sf_group group;
	struct sf_idle idle;
	struct sf_map cells;
	/* The latest that were used, since the next is mostly the same. */
	struct cell *memos[256];
	u64 step;  /* nanoseconds */
	u64 first; /* the elapsed times that the steps cover */
	u64 last;
};

static bool cell_matches(const void *value, const void *wanted)
{
	const struct cell *a = value, *b = wanted;

	return a->of == b->of && a->step == b->step;
}

static u64 hash_of(const void *of, u64 step)
{
	return sf_hash_mix(sf_hash_mix(0, (uintptr_t)of), step);
}

static struct cell *find_cell(const struct timeline *timeline, const void *of, u64 step)
{
	return sf_map_find(&timeline->cells, hash_of(of, step), cell_matches,
			   &(struct cell){ of, .step = step });
}

static struct cell *cell_of(struct timeline *timeline, const void *of, u64 step)
{
	struct cell **memo =
		&timeline->memos[sf_hash_mix(0, (uintptr_t)of) % ARRAY_SIZE(timeline->memos)];

	if (*memo && (*memo)->of == of && (*memo)->step == step)
		return *memo;
	*memo = find_cell(timeline, of, step);
	if (!*memo) {
		*memo = sf_new(struct cell);
		**memo = (struct cell){ of, .step = step };
		sf_map_add(&timeline->cells, hash_of(of, step), *memo);
	}
	return *memo;
}

static void lengthen_steps(struct timeline *timeline, u64 factor)
{
	struct sf_map cells = timeline->cells;

	timeline->step *= factor;
	timeline->cells = (struct sf_map){ 0 };
	memset(timeline->memos, 0, sizeof(timeline->memos));
	sf_map_for_each(slot, &cells) {
		const struct cell *old = slot->value;
		struct cell *cell = cell_of(timeline, old->of, old->step / factor);

		cell->row = old->row;
		cell->period += old->period;
		cell->samples += old->samples;
		cell->lost += old->lost;
		cell->gaps += old->gaps;
	}
	sf_map_release(&cells, free);
}

static u64 count_steps(const struct timeline *timeline, u64 step)
{
	return timeline->last / step - timeline->first / step + 1;
}

/* Makes the steps cover the elapsed times from @first to @last too. */
static int cover(struct timeline *timeline, u64 first, u64 last, struct sf_error *err)
{
	timeline->first = sf_min(timeline->first, first);
	timeline->last = sf_max(timeline->last, last);
	if (timeline->last - timeline->first < timeline->step * (FINE_STEPS - 1))
		return 0;
	while (!timeline->options->step && count_steps(timeline, timeline->step) > FINE_STEPS)
		lengthen_steps(timeline, 10);
	if (count_steps(timeline, timeline->step) > MAX_STEPS)
		return sf_fail_usage(
			err,
			"the timeline would have over %d steps; give a longer one, or --filter 'elapsed in A..B'",
			MAX_STEPS);
	return 0;
}

static void add_period(struct timeline *timeline, const struct sf_row *row, u64 step, u64 period)
{
	struct cell *cell = cell_of(timeline, row, step);

	cell->row = row;
	cell->period += period;
	cell_of(timeline, row->event, step)->period += period;
}

/* A wait or a span counts in the step where it ends, and its time in all that it lasts through. */
static void add_record(struct timeline *timeline, struct sf_record *record, u64 start)
{
	const struct sf_row *row = sf_group_add(&timeline->group, record);
	u64 left = sf_record_weight(record), end = record->v.elapsed, step = end / timeline->step;

	cell_of(timeline, record->event, step)->samples++;
	for (; sf_unlikely(start < step * timeline->step); end = step-- * timeline->step) {
		add_period(timeline, row, step, end - step * timeline->step);
		left -= end - step * timeline->step;
	}
	add_period(timeline, row, step, left);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);
	const struct sf_report_options *options = timeline->options;
	u64 end = record->v.elapsed, start = end;
	bool is_data = sf_kind_is_data(record->kind);
	struct cell *cell;
	int ret;

	if (!sf_record_has(record, SF_HAS_TIME) || (!is_data && record->kind != SF_KIND_GAP) ||
	    (is_data && !options->json && !options->idle && sf_idle_takes(&timeline->idle, record)))
		return 0;
	/* What the kernel skipped is only estimated, at the end, and belongs to no step. */
	if (!is_data && record->gap.estimate && record->gap.detail)
		return 0;
	if (is_data && sf_record_has(record, SF_HAS_DURATION))
		start -= sf_min(end, record->v.duration);
	ret = cover(timeline, start, end, err);
	if (!ret && is_data)
		add_record(timeline, record, start);
	if (ret || is_data)
		return ret;
	cell = cell_of(timeline, record->event, end / timeline->step);
	if (record->gap.reason == SF_GAP_LOST && record->gap.count)
		cell->lost += record->gap.count;
	else
		cell->gaps++;
	return 0;
}

static void choose_step(struct timeline *timeline)
{
	static const u64 factors[] = { 1, 2, 5, 10, 20 };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(factors) &&
	       count_steps(timeline, timeline->step * factors[i]) > SHOWN_STEPS)
		i++;
	lengthen_steps(timeline, factors[i]);
}

static void find_leaders(struct timeline *timeline)
{
	sf_map_for_each(slot, &timeline->cells) {
		const struct cell *cell = slot->value;
		struct cell *whole;

		if (cell->of != cell->row)
			continue;
		whole = find_cell(timeline, cell->row->event, cell->step);
		if (cell->period > whole->row_period ||
		    (cell->period && cell->period == whole->row_period &&
		     sf_keys_compare(timeline->group.keys, &cell->row->values,
				     &whole->row->values) < 0)) {
			whole->row = cell->row;
			whole->row_period = cell->period;
		}
	}
}

/* With as many decimals of a second as the step needs, so that a filter can repeat it. */
static void put_elapsed(const struct timeline *timeline, u64 step, struct sf_table *table)
{
	u64 elapsed = step * timeline->step, unit = NSEC_PER_SEC;
	struct sf_out *out = sf_table_cell(table, "elapsed", SF_ALIGN_RIGHT);
	int decimals = 0;

	for (; timeline->step % unit; unit /= 10)
		decimals++;
	if (table->json)
		sf_out_u64(out, elapsed);
	else
		sf_out_printf(out, "%llu%s%.*llus", elapsed / NSEC_PER_SEC, decimals ? "." : "",
			      decimals, elapsed % NSEC_PER_SEC / unit);
}

static void put_loss(const char *name, u64 count, bool any, struct sf_table *table)
{
	if (count || table->json)
		sf_table_count(table, name, count);
	else if (any)
		sf_table_cell(table, name, SF_ALIGN_RIGHT);
}

/* @peak has the largest of each number among the event's steps. */
static void put_step(struct timeline *timeline, const struct sf_event *event,
		     const struct cell *cell, const struct cell *peak, struct sf_table *table)
{
	const char *share = table->json ? "leading_percent" : "share";

	sf_table_row(table, event);
	put_elapsed(timeline, cell->step, table);
	sf_table_count(table, "samples", cell->samples);
	sf_table_amount(table, "period", cell->period, event->unit);
	if (table->json)
		sf_table_percent(table, "percent", cell->period,
				 sf_group_rows(&timeline->group, event)->period);
	put_loss("lost", cell->lost, peak->lost, table);
	put_loss("gaps", cell->gaps, peak->gaps, table);
	sf_table_short_bar(table, cell->period, peak->period, cell->lost || cell->gaps);
	if (!peak->row)
		return;
	if (cell->row) {
		sf_table_percent(table, share, cell->row_period, cell->period);
		sf_keys_put(timeline->group.keys, &cell->row->values, table);
	} else {
		sf_table_none(table, share, SF_ALIGN_RIGHT);
		sf_keys_put_blanks(timeline->group.keys, table);
	}
}

static void put_event(struct timeline *timeline, const struct sf_event *event,
		      struct sf_table *table)
{
	u64 first = timeline->first / timeline->step, count = count_steps(timeline, timeline->step);
	struct cell peak = { 0 };

	for (u64 step = first; step < first + count; step++) {
		const struct cell *cell = find_cell(timeline, event, step) ?: &peak;

		peak.period = sf_max(peak.period, cell->period);
		peak.lost |= cell->lost;
		peak.gaps |= cell->gaps;
		peak.row = peak.row ?: cell->row;
	}
	if (!peak.row && !peak.lost && !peak.gaps && !sf_counts_any(&event->total))
		return;
	sf_table_event_head(table, event);
	sf_table_note(table, "step: %s", sf_duration_text(timeline->step).text);
	if (event->kind == SF_KIND_OFFCPU && timeline->idle.threads)
		sf_table_note(table, SF_IDLE_NOTE, timeline->idle.threads,
			      sf_duration_text(timeline->idle.duration).text);
	count = sf_min(count, timeline->options->top ?: count);
	for (u64 step = first; step < first + count; step++)
		put_step(timeline, event,
			 find_cell(timeline, event, step) ?: &(struct cell){ .step = step }, &peak,
			 table);
	if (peak.lost || peak.gaps)
		sf_table_note(table, "  ! marks a step in which records are missing");
}

static int check_times(const struct sf_session *session, struct sf_error *err)
{
	sf_vec_for_each(event, &session->events)
		if ((*event)->total.kept && !((*event)->fields & SF_HAS_TIME))
			return sf_fail(
				err, -ENODATA,
				"the samples of %s have no times; give perf record -T, or pick another event with -e",
				(*event)->name);
	return 0;
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);
	const struct sf_origin *origin = &timeline->session->origin;
	u64 start = sf_max(origin->window, origin->start), end = sf_max(origin->end, start);
	int ret = check_times(timeline->session, err);
	struct sf_table table;

	if (!ret && (!timeline->options->narrows_time || timeline->first > timeline->last))
		ret = cover(timeline, start - origin->start, end - origin->start, err);
	if (ret)
		return ret;
	if (!timeline->options->step)
		choose_step(timeline);
	find_leaders(timeline);
	sf_table_init(&table, timeline->session, timeline->options);
	sf_table_list(&table, "rows");
	sf_vec_for_each(event, &timeline->session->events)
		if (!sf_event_is_side_band(*event))
			put_event(timeline, *event, &table);
	if (!table.printed)
		sf_table_note(&table, "The recording has no samples.");
	sf_table_finish(&table);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);

	sf_group_release(&timeline->group);
	sf_map_release(&timeline->cells, free);
	free(timeline);
}

/* Only waits are about their callers, and ftrace's events have no function. */
static const char *default_keys(const struct sf_session *session, bool json)
{
	bool samples = false, waits = false;

	sf_vec_for_each(event, &session->events) {
		waits |= (*event)->kind == SF_KIND_OFFCPU;
		samples |= (*event)->kind != SF_KIND_OFFCPU && (*event)->fields & SF_HAS_FRAME;
	}
	if (samples || !session->events.count || (waits && json))
		return "sym";
	return waits ? "caller" : "comm";
}

int sf_report_timeline(struct sf_session *session, const struct sf_report_options *options,
		       struct sf_sink **sink, struct sf_error *err)
{
	struct sf_group_config config = { options->sort, default_keys(session, options->json),
					  COLUMNS };
	struct timeline *timeline = sf_new(struct timeline);
	int ret;

	*timeline = (struct timeline){ { 0, take_record, print_report, destroy },
				       session,
				       options,
				       .step = options->step ?: NSEC_PER_USEC,
				       .first = UINT64_MAX };
	*sink = &timeline->sink;
	ret = sf_group_init(&timeline->group, session, &config, err);
	if (!ret)
		timeline->sink.wants = sf_group_wants(&timeline->group, session);
	return ret;
}
