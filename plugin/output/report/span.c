// SPDX-License-Identifier: LGPL-2.1
/* report --span: how long all spans took, the slowest of them, and why those were slow. */
#include "model/tables.h"
#include "output/report/report.h"
#include "output/report/span-causes.h"
#include "print/print.h"

#define SLOWEST 10
/* A span is slow if it takes this many times the median. */
#define SLOW_FACTOR 2

struct slow_span {
	struct sf_values v;
	struct sf_span_waits waits;
};

/* Those of one event. */
struct spans {
	const struct sf_event *event;
	SF_VEC(u64) kept; /* their durations */
	u64 duration;
	u64 cut;
	struct bucket {
		u64 kept;
		u64 dropped;
		/* Of the kept ones whose start was seen, since only those hold records. */
		u64 holding;
		u64 holding_duration;
	} buckets[SF_BUCKETS];
	u64 dropped;
	size_t nr_slowest;
	struct slow_span slowest[SLOWEST + 1];
};

struct report {
	struct sf_sink sink;
	struct sf_session *session;
	const struct sf_report_options *options;
	struct sf_map spans; /* by the event's index */
	struct sf_causes causes;
};

static void add_span(struct report *report, struct spans *spans, const struct sf_record *record)
{
	struct bucket *bucket = &spans->buckets[sf_bucket_of(record->v.duration)];
	struct sf_span_waits waits = { 0 };
	size_t place = spans->nr_slowest;

	*sf_vec_add(&spans->kept) = record->v.duration;
	spans->duration += record->v.duration;
	spans->cut += record->v.cut != 0;
	bucket->kept++;
	if (!(record->v.cut & SF_CUT_START)) {
		bucket->holding++;
		bucket->holding_duration += record->v.duration;
		waits = sf_causes_close(&report->causes, record);
	}
	for (; place && spans->slowest[place - 1].v.duration < record->v.duration; place--)
		spans->slowest[place] = spans->slowest[place - 1];
	spans->slowest[place] = (struct slow_span){ record->v, waits };
	spans->nr_slowest = sf_min(spans->nr_slowest + 1, SLOWEST);
}

static void add_dropped(struct spans *spans, const struct sf_histogram *histogram)
{
	for (u32 i = 0; i < histogram->count; i++) {
		spans->buckets[histogram->buckets[i].number].dropped += histogram->buckets[i].count;
		spans->dropped += histogram->buckets[i].count;
	}
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct report *report = container_of(sink, struct report, sink);
	struct spans *spans = sf_map_get(&report->spans, record->event->index);

	if (spans && record->kind == SF_KIND_SPAN)
		add_span(report, spans, record);
	else if (spans && record->kind == SF_KIND_HISTOGRAM)
		add_dropped(spans, &record->histogram);
	else if (sf_kind_is_data(record->kind) && sf_record_has(record, SF_HAS_SPAN))
		sf_causes_add(&report->causes, record);
	return 0;
}

static u64 count_all(const struct spans *spans)
{
	return spans->kept.count + spans->dropped;
}

/* By nearest rank. A dropped span stands in the middle of its bucket. spans->kept is sorted. */
static u64 percentile(const struct spans *spans, u64 percent)
{
	u64 rank = (count_all(spans) * percent + 99) / 100, middle;
	const struct bucket *bucket = spans->buckets;
	const u64 *kept = spans->kept.at;
	size_t below = 0;
	u32 number = 0;

	for (; number + 1 < SF_BUCKETS && rank > bucket->kept + bucket->dropped;
	     bucket++, number++) {
		rank -= bucket->kept + bucket->dropped;
		if (bucket->kept)
			kept += bucket->kept;
	}
	middle = (sf_bucket_start(number) + sf_bucket_start(number + 1)) / 2;
	while (below < bucket->kept && kept[below] < middle)
		below++;
	if (rank && rank <= below)
		return kept[rank - 1];
	if (rank <= below + bucket->dropped || rank - bucket->dropped > bucket->kept)
		return middle;
	return kept[rank - bucket->dropped - 1];
}

static void put_summary(struct report *report, const struct spans *spans, struct sf_table *table)
{
	static const struct {
		const char *name;
		u64 percent;
	} ranks[] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };
	const struct sf_counts *total = &spans->event->total;

	sf_table_event_head(table, spans->event);
	if (spans->cut)
		sf_table_note(
			table,
			"cut: the start or the end of %llu was not seen, so they lasted longer than shown",
			spans->cut);
	if (spans->dropped < total->filtered)
		sf_table_note(
			table,
			"the lengths of %llu filtered spans were not written, and are left out",
			total->filtered - spans->dropped);
	sf_table_row(table, spans->event);
	sf_table_count(table, table->json ? "samples" : "spans", count_all(spans));
	sf_table_duration(table, "duration", spans->duration + total->filtered_duration);
	for (size_t i = 0; count_all(spans) && i < ARRAY_SIZE(ranks); i++)
		sf_table_duration(table, ranks[i].name, percentile(spans, ranks[i].percent));
	if (!table->json)
		return;
	sf_table_count(table, "kept", total->kept);
	sf_table_count(table, "filtered", total->filtered);
	sf_table_count(table, "lost", total->lost);
	sf_table_count(table, "cut", spans->cut);
}

/* One row for each power of two. */
static void put_histogram(struct report *report, const struct spans *spans, struct sf_table *table)
{
	u64 all[SF_BUCKETS / SF_BUCKET_STEPS] = { 0 }, kept[ARRAY_SIZE(all)] = { 0 }, most = 0;
	u32 first = ARRAY_SIZE(all), last = 0;

	for (u32 i = 0; i < SF_BUCKETS; i++) {
		u32 row = i / SF_BUCKET_STEPS;

		kept[row] += spans->buckets[i].kept;
		all[row] += spans->buckets[i].kept + spans->buckets[i].dropped;
		first = all[row] ? sf_min(first, row) : first;
		last = all[row] ? row : last;
		most = sf_max(most, all[row]);
	}
	if (most)
		sf_table_title(table, "All spans by duration");
	for (u32 row = first; row <= last; row++) {
		sf_table_row(table, spans->event);
		sf_table_duration(table, "from", sf_bucket_start(row * SF_BUCKET_STEPS));
		sf_table_duration(table, "to", sf_bucket_start((row + 1) * SF_BUCKET_STEPS));
		sf_table_count(table, table->json ? "samples" : "spans", all[row]);
		sf_table_count(table, "kept", kept[row]);
		sf_table_bar(table, all[row], most);
	}
}

static void put_split(const struct slow_span *span, struct sf_table *table)
{
	static const char *const names[] = { "running", "runnable", "blocked" };
	u64 off = span->waits.runnable + span->waits.blocked;
	u64 parts[] = { span->v.duration - sf_min(span->v.duration, off), span->waits.runnable,
			span->waits.blocked };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (span->v.cut & SF_CUT_START)
			sf_table_none(table, names[i], SF_ALIGN_RIGHT);
		else
			sf_table_duration(table, names[i], parts[i]);
	}
}

static void put_values(const struct sf_event *event, const struct sf_values *v,
		       struct sf_table *table)
{
	const struct sf_record record = { .v = *v };

	if (table->json)
		sf_print_args_json(sf_table_json(table, "args"), NULL, v);
	for (u32 i = 0; i < sf_of_probe.count; i++) {
		const struct sf_field *field = &sf_fields[sf_of_probe.at[i]];

		if (!(event->fields & field->needs) || (table->json && field->needs & SF_HAS_ARGS))
			continue;
		if (v->has & field->needs)
			sf_out_printf(sf_table_cell(table, field->name, SF_ALIGN_RIGHT), "%lld",
				      (s64)sf_field_load(field, &record));
		else
			sf_table_none(table, field->name, SF_ALIGN_RIGHT);
	}
}

static void note_split(const struct sf_event *waits, struct sf_table *table)
{
	if (!waits)
		sf_table_note(table,
			      "to see how much of each was spent waiting, record with -e offcpu");
	else if (waits->total.lost || (waits->filter && strcmp(waits->filter, SF_IN_SPAN) != 0))
		sf_table_note(table, "waits that were filtered or lost count as running");
}

static void put_slowest(struct report *report, const struct spans *spans, struct sf_table *table)
{
	if (!spans->nr_slowest)
		return;
	sf_table_title(table, "The slowest that were kept");
	note_split(report->causes.waits, table);
	for (const struct slow_span *span = spans->slowest;
	     span < spans->slowest + spans->nr_slowest; span++) {
		u64 start = span->v.time - sf_min(span->v.time, span->v.duration);
		char comm[SF_COMM_LEN + 1] = "";

		sf_table_row(table, spans->event);
		sf_table_duration(table, "duration", span->v.duration);
		if (report->causes.waits)
			put_split(span, table);
		if (table->json)
			sf_table_count(table, "start", start);
		sf_table_duration(table, "elapsed",
				  start - sf_min(start, report->session->origin.start));
		if (span->v.cut)
			sf_table_text(table, "cut", sf_cut_name(span->v.cut));
		else if (spans->cut)
			sf_table_none(table, "cut", SF_ALIGN_LEFT);
		sf_table_count(table, "pid", span->v.pid);
		sf_table_count(table, "tid", span->v.tid);
		if (span->v.has & SF_HAS_COMM)
			memcpy(comm, span->v.comm, SF_COMM_LEN);
		sf_table_text(table, "comm", comm);
		put_values(spans->event, &span->v, table);
	}
}

static struct sf_span_groups divide_at(const struct spans *spans, u32 first_slow)
{
	struct sf_span_groups groups = { first_slow };

	for (u32 i = 0; i < SF_BUCKETS; i++) {
		*(i < first_slow ? &groups.others : &groups.slow) += spans->buckets[i].holding;
		groups.slow_duration += i < first_slow ? 0 : spans->buckets[i].holding_duration;
	}
	return groups;
}

/* Where no kept span stands out so far, the slower half are the slow ones, or else all are. */
static struct sf_span_groups divide(const struct spans *spans)
{
	u64 median = percentile(spans, 50);
	struct sf_span_groups groups = divide_at(spans, sf_bucket_of(SLOW_FACTOR * median));

	if (!groups.slow)
		groups = divide_at(spans, sf_bucket_of(median) + 1);
	return groups.slow ? groups : divide_at(spans, 0);
}

static void put_causes(struct report *report, const struct spans *spans, struct sf_table *table)
{
	struct sf_span_groups groups = divide(spans);
	struct sf_short_text from = sf_duration_text(sf_bucket_start(groups.first_slow));

	if (!groups.slow)
		return;
	sf_table_title(table, "Causes: where a slow span spends more than the others");
	sf_table_note(table, "slow: the %llu kept spans from %s up, which take %s on average",
		      groups.slow, from.text,
		      sf_duration_text(groups.slow_duration / groups.slow).text);
	if (groups.others)
		sf_table_note(table, "others: the %llu kept spans below that", groups.others);
	else
		sf_table_note(table,
			      "others: none was kept, so all that a slow span does is counted");
	if (!sf_causes_put(&report->causes, spans->event, &groups, table))
		sf_table_note(
			table,
			"no sample or wait sets them apart; record with -g -e cpu-clock -e offcpu");
}

static const struct section {
	const char *name;
	void (*put)(struct report *report, const struct spans *spans, struct sf_table *table);
} sections[] = {
	{ "rows", put_summary },
	{ "histogram", put_histogram },
	{ "slowest", put_slowest },
	{ "causes", put_causes },
};

static int compare_durations(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

/* JSON has one list for each section; text has each event's sections together. */
static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct report *report = container_of(sink, struct report, sink);
	size_t together = report->options->json ? 1 : ARRAY_SIZE(sections);
	struct sf_table table;

	sf_map_for_each(slot, &report->spans) {
		struct spans *spans = slot->value;

		if (spans->kept.count)
			qsort(spans->kept.at, spans->kept.count, sizeof(u64), compare_durations);
	}
	sf_table_init(&table, report->session, report->options);
	for (size_t first = 0; first < ARRAY_SIZE(sections); first += together) {
		sf_table_list(&table, sections[first].name);
		sf_vec_for_each(event, &report->session->events) {
			const struct spans *spans = sf_map_get(&report->spans, (*event)->index);

			for (size_t i = 0; spans && !(*event)->hidden && i < together; i++)
				sections[first + i].put(report, spans, &table);
		}
	}
	sf_table_finish(&table);
	return 0;
}

static void free_spans(void *value)
{
	free(((struct spans *)value)->kept.at);
	free(value);
}

static void destroy(struct sf_sink *sink)
{
	struct report *report = container_of(sink, struct report, sink);

	sf_map_release(&report->spans, free_spans);
	sf_causes_release(&report->causes);
	free(report);
}

int sf_report_span(struct sf_session *session, const struct sf_report_options *options,
		   struct sf_sink **sink, struct sf_error *err)
{
	struct report *report = sf_new(struct report);

	*report = (struct report){
		{ .wants = SF_HAS_COMM | SF_HAS_FRAME | SF_HAS_STACK,
		  .record = take_record,
		  .flush = print_report,
		  .finish = print_report,
		  .destroy = destroy },
		session,
		options,
		.causes.chains = { .store = session, .skips_scheduler = !options->json },
	};
	sf_vec_for_each(event, &session->events) {
		struct spans *spans;

		if ((*event)->kind == SF_KIND_OFFCPU && !report->causes.waits)
			report->causes.waits = *event;
		if ((*event)->kind != SF_KIND_SPAN)
			continue;
		spans = sf_new(struct spans);
		spans->event = *event;
		sf_map_add(&report->spans, (*event)->index, spans);
	}
	if (!report->spans.count) {
		destroy(&report->sink);
		return sf_fail(err, -ENODATA, "this recording has no spans; record with --span");
	}
	*sink = &report->sink;
	return 0;
}
