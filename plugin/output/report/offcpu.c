// SPDX-License-Identifier: LGPL-2.1
/* report --off-cpu: where threads waited, how long the waits were, and each thread's whole time. */
#include "output/aggregate/idle.h"
#include "output/aggregate/shares.h"
#include "output/report/report.h"

#define DEFAULT_KEYS  "comm,sym"
#define OVERVIEW_KEYS "comm,caller"
#define MAIN_ROWS     25

/* What the text report shows beside its main table, unless --sort asks for one table alone. */
static const struct view {
	const char *key;
	u64 needs;
	size_t max_rows;
} views[] = {
	{ "state", SF_HAS_STATE, 10 },
	{ "waker", SF_HAS_WAKER, 10 },
	{ "stack", SF_HAS_STACK, 3 },
};

/* Bucket 0 has waits under 1 us. The others start at 1, 2, 5, 10, 20, 50 us and so on. */
#define BUCKETS 32

struct histogram {
	u64 waits[BUCKETS];
	u64 duration[BUCKETS];
	u64 total;
	u64 cut;
	struct sf_idle idle;
};

struct thread {
	const struct sf_event *event;
	u32 pid;
	u32 tid;
	char comm[SF_COMM_LEN + 1];
	size_t arrival; /* breaks ties, so that an earlier sort leaves no trace */
	u64 wall;
	struct sf_thread_time time;
};

struct offcpu {
	struct sf_sink sink;
	struct sf_session *session;
	struct sf_shares main;
	bool overview;
	struct sf_shares views[ARRAY_SIZE(views)];
	SF_VEC(struct histogram) histograms; /* by event */
	SF_VEC(struct thread) threads;
};

static u64 bucket_start(size_t bucket)
{
	static const u64 steps[] = { 1, 2, 5 };
	u64 decade = NSEC_PER_USEC;

	if (!bucket--)
		return 0;
	for (; bucket >= ARRAY_SIZE(steps); bucket -= ARRAY_SIZE(steps))
		decade *= 10;
	return decade * steps[bucket];
}

static struct histogram *histogram_of(struct offcpu *report, const struct sf_event *event)
{
	while (report->histograms.count <= event->index)
		sf_vec_add(&report->histograms);
	return &report->histograms.at[event->index];
}

static void add_wait(struct offcpu *report, struct sf_record *record)
{
	struct histogram *histogram = histogram_of(report, record->event);
	u64 duration = sf_record_weight(record);
	const struct sf_report_options *options = report->main.options;
	size_t bucket = 0;

	if (!options->json && !options->idle && sf_idle_takes(&histogram->idle, record))
		return;
	while (bucket + 1 < BUCKETS && bucket_start(bucket + 1) <= duration)
		bucket++;
	histogram->waits[bucket]++;
	histogram->duration[bucket] += duration;
	histogram->total += duration;
	histogram->cut += record->v.cut != 0;
	sf_shares_add(&report->main, record);
	for (size_t i = 0; report->overview && i < ARRAY_SIZE(views); i++)
		sf_shares_add(&report->views[i], record);
}

static void add_thread(struct offcpu *report, const struct sf_record *record)
{
	struct thread *thread = sf_vec_add(&report->threads);

	thread->event = record->event;
	thread->arrival = report->threads.count;
	thread->pid = record->v.pid;
	thread->tid = record->v.tid;
	if (sf_record_has(record, SF_HAS_COMM))
		memcpy(thread->comm, record->v.comm, SF_COMM_LEN);
	thread->time = record->thread;
	thread->wall = record->v.time - sf_min(record->v.time, record->thread.start);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct offcpu *report = container_of(sink, struct offcpu, sink);

	if (record->kind == SF_KIND_OFFCPU)
		add_wait(report, record);
	else if (record->kind == SF_KIND_THREAD)
		add_thread(report, record);
	return 0;
}

static void put_view(struct sf_shares *shares, const struct sf_event *event, const char *keys,
		     size_t max_rows, struct sf_table *table)
{
	size_t more = sf_shares_put(shares, event, shares->options->top ?: max_rows, table);

	if (more && shares->options->top)
		sf_table_note(table, "  ... and %zu more", more);
	else if (more)
		sf_table_note(table, "  ... and %zu more; --sort %s shows all", more, keys);
}

static void put_waits(struct offcpu *report, const struct sf_event *event, struct sf_table *table)
{
	const struct histogram *histogram = histogram_of(report, event);

	sf_table_event_head(table, event);
	if (!event->total.kept)
		return;
	sf_table_note(table, "duration: %s in all", sf_duration_text(histogram->total).text);
	if (histogram->idle.threads)
		sf_table_note(table, SF_IDLE_NOTE, histogram->idle.threads,
			      sf_duration_text(histogram->idle.duration).text);
	if (histogram->cut)
		sf_table_note(
			table,
			"cut: %llu began before the recording or outlasted it, and lasted longer than shown",
			histogram->cut);
	put_view(&report->main, event, OVERVIEW_KEYS, report->overview ? MAIN_ROWS : SIZE_MAX,
		 table);
	for (size_t i = 0; report->overview && i < ARRAY_SIZE(views); i++) {
		if (!(event->fields & views[i].needs))
			continue;
		sf_table_title(table, "Waits by %s", views[i].key);
		put_view(&report->views[i], event, views[i].key, views[i].max_rows, table);
	}
}

static void put_histogram(struct offcpu *report, const struct sf_event *event,
			  struct sf_table *table)
{
	const struct histogram *histogram = histogram_of(report, event);
	size_t first = BUCKETS, last = 0;
	u64 most = 0;

	for (size_t i = 0; i < BUCKETS; i++) {
		if (histogram->waits[i]) {
			first = sf_min(first, i);
			last = i;
			most = sf_max(most, histogram->waits[i]);
		}
	}
	if (most)
		sf_table_title(table, "Waits by duration");
	for (size_t i = first; i <= last; i++) {
		sf_table_row(table, event);
		sf_table_duration(table, "from", bucket_start(i));
		if (i + 1 < BUCKETS)
			sf_table_duration(table, "to", bucket_start(i + 1));
		else
			sf_table_none(table, "to", SF_ALIGN_RIGHT);
		sf_table_percent(table, "percent", histogram->duration[i], histogram->total);
		sf_table_duration(table, "duration", histogram->duration[i]);
		sf_table_count(table, table->json ? "samples" : "waits", histogram->waits[i]);
		sf_table_bar(table, histogram->waits[i], most);
	}
}

static void put_threads(struct offcpu *report, const struct sf_event *event, struct sf_table *table)
{
	bool folds = histogram_of(report, event)->idle.threads, first = true;

	sf_vec_for_each(thread, &report->threads) {
		if (thread->event != event ||
		    (folds && !thread->time.running && !thread->time.runnable))
			continue;
		if (first)
			sf_table_title(table, "Each thread's wall-clock time, whatever the filter");
		first = false;
		sf_table_row(table, event);
		sf_table_duration(table, "wall", thread->wall);
		sf_table_duration(table, "running", thread->time.running);
		sf_table_duration(table, "runnable", thread->time.runnable);
		sf_table_duration(table, "blocked", thread->time.blocked);
		sf_table_count(table, "waits", thread->time.waits);
		sf_table_count(table, "pid", thread->pid);
		sf_table_count(table, "tid", thread->tid);
		sf_table_text(table, "comm", thread->comm);
	}
}

/* JSON only: text has these counts from sf_table_event_head(). */
static void put_counts(struct offcpu *report, const struct sf_event *event, struct sf_table *table)
{
	if (!table->json)
		return;
	sf_table_row(table, event);
	if (event->filter)
		sf_table_text(table, "filter", event->filter);
	sf_table_count(table, "kept", event->total.kept);
	sf_table_count(table, "duration", histogram_of(report, event)->total);
	sf_table_count(table, "cut", histogram_of(report, event)->cut);
	sf_table_count(table, "filtered", event->total.filtered);
	sf_table_count(table, "filtered_duration", event->total.filtered_duration);
	sf_table_count(table, "lost", event->total.lost);
}

static const struct section {
	const char *name;
	void (*put)(struct offcpu *report, const struct sf_event *event, struct sf_table *table);
} sections[] = {
	{ "rows", put_waits },
	{ "histogram", put_histogram },
	{ "threads", put_threads },
	{ "counts", put_counts },
};

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	if (a->wall != b->wall)
		return a->wall > b->wall ? -1 : 1;
	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* JSON has one list for each section; text has each event's sections together. */
static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct offcpu *report = container_of(sink, struct offcpu, sink);
	struct sf_table table;
	size_t together;

	if (report->threads.count)
		qsort(report->threads.at, report->threads.count, sizeof(struct thread),
		      compare_threads);
	sf_table_init(&table, report->session, report->main.options);
	together = table.json ? 1 : ARRAY_SIZE(sections);
	for (size_t first = 0; first < ARRAY_SIZE(sections); first += together) {
		sf_table_list(&table, sections[first].name);
		sf_vec_for_each(event, &report->session->events)
			for (size_t i = 0;
			     (*event)->kind == SF_KIND_OFFCPU && !(*event)->hidden && i < together;
			     i++)
				sections[first + i].put(report, *event, &table);
	}
	sf_table_finish(&table);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct offcpu *report = container_of(sink, struct offcpu, sink);

	sf_shares_release(&report->main);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		sf_shares_release(&report->views[i]);
	free(report->histograms.at);
	free(report->threads.at);
	free(report);
}

static int check_waits(const struct sf_session *session, struct sf_error *err)
{
	sf_vec_for_each(event, &session->events)
		if ((*event)->kind == SF_KIND_OFFCPU)
			return 0;
	return sf_fail(err, -ENODATA, "this recording has no waits; record with --off-cpu");
}

int sf_report_offcpu(struct sf_session *session, const struct sf_report_options *options,
		     struct sf_sink **sink, struct sf_error *err)
{
	struct offcpu *report = sf_new(struct offcpu);
	int ret = check_waits(session, err);

	report->session = session;
	report->overview = !options->sort && !options->json && !options->graph &&
			   options->children != SF_CHILDREN_RANKED;
	if (!ret)
		ret = sf_shares_init(&report->main, session, options,
				     report->overview ? OVERVIEW_KEYS : DEFAULT_KEYS, true, err);
	for (size_t i = 0; !ret && report->overview && i < ARRAY_SIZE(views); i++)
		ret = sf_shares_init(&report->views[i], session, options, views[i].key, true, err);
	if (ret) {
		destroy(&report->sink);
		return ret;
	}
	report->sink = (struct sf_sink){
		.wants = sf_shares_wants(&report->main) | SF_HAS_COMM | SF_HAS_FRAME | SF_HAS_STACK,
		.record = take_record,
		.flush = print_report,
		.finish = print_report,
		.destroy = destroy,
	};
	*sink = &report->sink;
	return 0;
}
