// SPDX-License-Identifier: LGPL-2.1
/* report --mem: where memory accesses were served, what they cost, and what they touched. */
#include "output/aggregate/group.h"
#include "output/report/mem-latency.h"
#include "output/report/mem-lines.h"
#include "output/report/report.h"

#define COLUMNS	      "weight,timed,mean,p50,p90,p99,max"
#define TOP_ROWS      10
#define JSON_TOP_ROWS 100
#define MEMO_BITS     10

enum {
	BY_LEVEL,
	BY_OPERATION,
	BY_TLB,
	BY_SNOOP,
	BY_FUNCTION,
	BY_MAPPING,
	BY_DATA_SYMBOL,
	SECTIONS,
};

/* Text shows all of these. --json shows only the first, and --sort replaces them with one. */
static const struct section {
	const char *title;
	const char *keys;
	bool long_tail; /* only the top rows are shown */
} sections[SECTIONS] = {
	[BY_LEVEL] = { "By level", "mem_lvl" },
	[BY_OPERATION] = { "By operation", "mem_op" },
	[BY_TLB] = { "By TLB result", "mem_dtlb" },
	[BY_SNOOP] = { "By snoop result", "mem_snoop" },
	[BY_FUNCTION] = { "By function", "sym,dso", true },
	[BY_MAPPING] = { "By mapping", "mapping", true },
	[BY_DATA_SYMBOL] = { "By data symbol", "data_sym", true },
};

/* The row that the latest record with this tag went to. */
struct memo {
	uintptr_t tag;
	struct sf_row *row;
};

struct event_state {
	u64 period;
	struct sf_latency latency;
	struct sf_cache_lines lines;
};

struct mem {
	struct sf_sink sink;
	struct sf_session *session;
	const struct sf_report_options *options;
	struct sf_group groups[SECTIONS];
	size_t nr_groups;
	struct memo memos[SECTIONS][1 << MEMO_BITS];
	SF_VEC(struct event_state) events;
};

static struct event_state *state_of(struct mem *mem, const struct sf_event *event)
{
	while (sf_unlikely(mem->events.count <= event->index))
		sf_vec_add(&mem->events);
	return &mem->events.at[event->index];
}

/*
 * sf_group_add() is the main cost here, so the row is cached by @tag: the value that decides this
 * section's sort keys.
 */
static inline void count_in(struct mem *mem, size_t section, uintptr_t tag,
			    struct sf_record *record, u64 period, u64 weight)
{
	struct memo *memo =
		&mem->memos[section][sf_hash_mix(record->event->index, tag) >> (64 - MEMO_BITS)];
	struct sf_row *row = memo->row;

	if (sf_unlikely(!row || memo->tag != tag || row->event != record->event)) {
		row = sf_group_add(&mem->groups[section], record);
		*memo = (struct memo){ tag, row };
	} else {
		row->samples++;
		row->period += period;
		row->rank += period;
	}
	sf_latency_add(row->data, weight);
}

static void count_in_overview(struct mem *mem, struct sf_record *record, u64 period, u64 weight)
{
	struct sf_mem source =
		sf_record_has(record, SF_HAS_DATA_SRC) ? record->v.mem : (struct sf_mem){ 0 };
	bool framed = sf_record_has(record, SF_HAS_FRAME);
	bool mapped = sf_record_has(record, SF_HAS_MAPPING);

	count_in(mem, BY_LEVEL, source.lvl, record, period, weight);
	if (mem->nr_groups < SECTIONS)
		return;
	count_in(mem, BY_OPERATION, source.op, record, period, weight);
	count_in(mem, BY_TLB, source.dtlb, record, period, weight);
	count_in(mem, BY_SNOOP, source.snoop, record, period, weight);
	count_in(mem, BY_FUNCTION, framed ? (uintptr_t)record->frame : 0, record, period, weight);
	count_in(mem, BY_MAPPING, mapped ? (uintptr_t)record->mapping : 0, record, period, weight);
	count_in(mem, BY_DATA_SYMBOL, mapped ? (uintptr_t)record->data_sym : 0, record, period,
		 weight);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct mem *mem = container_of(sink, struct mem, sink);
	u64 weight = sf_record_has(record, SF_HAS_WEIGHT) ? record->v.weight : 0;
	u64 period = sf_record_weight(record);
	struct event_state *state;

	if (record->kind != SF_KIND_SAMPLE || !sf_is_memory_event(record->event))
		return 0;
	state = state_of(mem, record->event);
	state->period += period;
	sf_latency_add(&state->latency, weight);
	if (mem->options->sort) {
		sf_latency_add(sf_group_add(mem->groups, record)->data, weight);
		return 0;
	}
	count_in_overview(mem, record, period, weight);
	if (sf_record_has(record, SF_HAS_ADDR))
		sf_cache_lines_add(&state->lines, record);
	return 0;
}

static void put_latency(struct sf_latency *latency, struct sf_table *table)
{
	static const struct {
		const char *name;
		unsigned int permille;
	} percentiles[] = { { "p50", 500 }, { "p90", 900 }, { "p99", 990 } };

	sf_table_count(table, "weight", latency->sum);
	if (table->json)
		sf_table_count(table, "timed", latency->count);
	if (!latency->count) {
		sf_table_none(table, "mean", SF_ALIGN_RIGHT);
		for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
			sf_table_none(table, percentiles[i].name, SF_ALIGN_RIGHT);
		sf_table_none(table, "max", SF_ALIGN_RIGHT);
		return;
	}
	sf_table_decimal(table, "mean", (double)latency->sum / (double)latency->count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		sf_table_count(table, percentiles[i].name,
			       sf_latency_percentile(latency, percentiles[i].permille));
	sf_table_count(table, "max", latency->max);
}

static struct sf_cache_lines_view view_of(struct mem *mem, const struct sf_event *event)
{
	const struct sf_report_options *options = mem->options;
	size_t top = options->json ? JSON_TOP_ROWS : TOP_ROWS;

	return (struct sf_cache_lines_view){
		.event = event,
		.period = state_of(mem, event)->period,
		.max_rows = options->top		       ?:
				    options->has_percent_limit ? SIZE_MAX :
								 top,
		.percent_limit = options->has_percent_limit ? options->percent_limit : 0,
		.timed = state_of(mem, event)->latency.count,
	};
}

static size_t rows_to_show(const struct sf_rows *rows, const struct sf_cache_lines_view *view,
			   size_t max_rows)
{
	size_t count = 0;

	while (count < sf_min(rows->count, max_rows) &&
	       sf_percent(rows->at[count]->period, view->period) >= view->percent_limit)
		count++;
	return count;
}

static void put_rows(struct sf_group *group, const struct sf_rows *rows, size_t count,
		     const struct sf_cache_lines_view *view, struct sf_table *table)
{
	for (size_t i = 0; i < count; i++) {
		const struct sf_row *row = rows->at[i];

		sf_table_row(table, view->event);
		sf_table_percent(table, "percent", row->period, view->period);
		sf_table_count(table, "samples", row->samples);
		if (table->json)
			sf_table_count(table, "period", row->period);
		if (table->json || view->timed)
			put_latency(row->data, table);
		sf_keys_put(group->keys, &row->values, table);
	}
}

static void put_sorted(struct mem *mem, const struct sf_event *event, struct sf_table *table)
{
	const struct sf_rows *rows = sf_group_sorted(mem->groups, event);
	struct sf_cache_lines_view view = view_of(mem, event);

	put_rows(mem->groups, rows, rows_to_show(rows, &view, mem->options->top ?: SIZE_MAX), &view,
		 table);
}

static bool all_unknown(const struct sf_group *group, const struct sf_rows *rows)
{
	return rows->count == 1 &&
	       rows->at[0]->values.lacking == (1ULL << sf_keys_count(group->keys)) - 1;
}

static void put_overview(struct mem *mem, const struct sf_event *event, struct sf_table *table)
{
	const struct sf_cache_lines *lines = &state_of(mem, event)->lines;
	struct sf_cache_lines_view view = view_of(mem, event);

	if (all_unknown(&mem->groups[BY_LEVEL], sf_group_rows(&mem->groups[BY_LEVEL], event)))
		sf_table_note(table,
			      "No sample tells its level; that takes an event such as mem-loads.");
	for (size_t i = 0; i < mem->nr_groups; i++) {
		const struct sf_rows *rows = sf_group_sorted(&mem->groups[i], event);
		size_t count =
			rows_to_show(rows, &view, sections[i].long_tail ? view.max_rows : SIZE_MAX);

		if (!count || all_unknown(&mem->groups[i], rows))
			continue;
		if (count < rows->count)
			sf_table_title(table, "%s (%zu of %zu)", sections[i].title, count,
				       rows->count);
		else
			sf_table_title(table, "%s", sections[i].title);
		put_rows(&mem->groups[i], rows, count, &view, table);
	}
	sf_cache_lines_put_pages(lines, &view, table);
	sf_cache_lines_put_hottest(lines, &view, table);
	sf_cache_lines_put_contended(lines, &view, table);
}

static void put_event_text(struct mem *mem, const struct sf_event *event, struct sf_table *table)
{
	struct sf_latency *latency = &state_of(mem, event)->latency;

	sf_table_event_head(table, event);
	if (latency->count)
		sf_table_note(
			table,
			"latency in cycles, of the %llu samples that have one: mean %.1f, p50 %llu, p90 %llu, p99 %llu, p99.9 %llu, max %llu",
			latency->count, (double)latency->sum / (double)latency->count,
			sf_latency_percentile(latency, 500), sf_latency_percentile(latency, 900),
			sf_latency_percentile(latency, 990), sf_latency_percentile(latency, 999),
			latency->max);
	if (mem->options->sort)
		put_sorted(mem, event, table);
	else
		put_overview(mem, event, table);
}

static void put_event_latency(struct mem *mem, const struct sf_event *event, struct sf_table *table)
{
	struct sf_latency *latency = &state_of(mem, event)->latency;

	if (!latency->count)
		return;
	sf_table_row(table, event);
	put_latency(latency, table);
}

static void put_event_contended(struct mem *mem, const struct sf_event *event,
				struct sf_table *table)
{
	struct sf_cache_lines_view view = view_of(mem, event);

	sf_cache_lines_put_contended(&state_of(mem, event)->lines, &view, table);
}

/* Returns whether there was any event to put. */
static bool put_events(struct mem *mem, struct sf_table *table,
		       void (*put)(struct mem *, const struct sf_event *, struct sf_table *))
{
	bool any = false;

	sf_vec_for_each(event, &mem->session->events) {
		if (sf_is_memory_event(*event) && sf_counts_any(&(*event)->total)) {
			put(mem, *event, table);
			any = true;
		}
	}
	return any;
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct mem *mem = container_of(sink, struct mem, sink);
	struct sf_table table;

	sf_table_init(&table, mem->session, mem->options);
	if (table.json) {
		sf_table_list(&table, "rows");
		put_events(mem, &table, put_sorted);
		sf_table_list(&table, "latency");
		put_events(mem, &table, put_event_latency);
		if (!mem->options->sort) {
			sf_table_list(&table, "contended");
			put_events(mem, &table, put_event_contended);
		}
	} else if (!put_events(mem, &table, put_event_text)) {
		sf_table_note(&table, "The recording has no memory samples.");
	}
	sf_table_finish(&table);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct mem *mem = container_of(sink, struct mem, sink);

	for (size_t i = 0; i < mem->nr_groups; i++)
		sf_group_release(&mem->groups[i]);
	sf_vec_for_each(state, &mem->events) {
		sf_latency_release(&state->latency);
		sf_cache_lines_release(&state->lines);
	}
	free(mem->events.at);
	free(mem);
}

static void release_row(void *data)
{
	sf_latency_release(data);
}

static int check_events(const struct sf_session *session, struct sf_error *err)
{
	sf_vec_for_each(event, &session->events)
		if (sf_is_memory_event(*event))
			return 0;
	return sf_fail(
		err, -ENODATA,
		"no event in this recording has data addresses, sources or latencies; record with -d, and with -e mem-loads or -e page-faults");
}

int sf_report_mem(struct sf_session *session, const struct sf_report_options *options,
		  struct sf_sink **sink, struct sf_error *err)
{
	size_t wanted = options->sort || options->json ? 1 : SECTIONS;
	struct mem *mem = sf_new(struct mem);
	int ret = check_events(session, err);

	mem->sink = (struct sf_sink){
		.wants = options->sort ? 0 : SF_HAS_FRAME | SF_HAS_MAPPING,
		.record = take_record,
		.flush = print_report,
		.finish = print_report,
		.destroy = destroy,
	};
	mem->session = session;
	mem->options = options;
	while (!ret && mem->nr_groups < wanted) {
		struct sf_group_config config = { options->sort, sections[mem->nr_groups].keys,
						  COLUMNS, sizeof(struct sf_latency), release_row };
		struct sf_group *group = &mem->groups[mem->nr_groups++];

		ret = sf_group_init(group, session, &config, err);
		if (!ret)
			mem->sink.wants |= sf_keys_wants(group->keys);
	}
	if (ret)
		destroy(&mem->sink);
	else
		*sink = &mem->sink;
	return ret;
}
