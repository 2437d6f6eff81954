// SPDX-License-Identifier: LGPL-2.1
/* report --irq: interrupts by vector, and the longest stretches with interrupts off. */
#include "output/aggregate/table.h"
#include "output/report/report.h"
#include "print/print.h"
#include "pt-names.h"

#define MAX_NESTING	16
#define SHOWN_STRETCHES 10
#define NO_VECTOR	256

/* The CFE type that ends the handler of each type. Types without one are only counted. */
static const u8 returns_by[SF_CFE_TYPES] = {
	[SF_CFE_INTR] = SF_CFE_IRET,	  [SF_CFE_SWINTR] = SF_CFE_IRET,
	[SF_CFE_UINTR] = SF_CFE_UIRET,	  [SF_CFE_SMI] = SF_CFE_RSM,
	[SF_CFE_VMEXIT] = SF_CFE_VMENTRY, [SF_CFE_VMEXIT_INTR] = SF_CFE_VMENTRY,
};

struct row {
	u32 type;
	u32 vector;
	u64 count;
	u64 timed; /* how many handlers were seen from entry to return */
	u64 total;
	u64 longest;
	u64 rank;
};

struct handler {
	struct row *row;
	u64 start;
	bool untraced; /* the trace ended at its entry */
};

struct stretch {
	u64 start;
	u64 duration;
	struct sf_values began; /* its task and CPU */
	const struct sf_frame *from;
	const struct sf_frame *to;
};

/* The open handlers and the interrupt flag of one CPU, or of one thread in a per-thread trace. */
struct cpu_state {
	u32 tid;
	u32 depth;
	struct handler handlers[MAX_NESTING];
	bool off;
	struct stretch open;
};

enum sort {
	SORT_SAMPLES,
	SORT_DURATION,
	SORT_MAX,
	SORT_VECTOR,
};

struct irq_report {
	struct sf_sink sink;
	const struct sf_session *session;
	const struct sf_report_options *options;
	enum sort sort;
	struct sf_map rows;
	struct sf_map states;
	u64 entries;
	u64 gaps;
	u64 nr_stretches;
	u64 time_off;
	struct stretch longest[SHOWN_STRETCHES]; /* the longest first */
};

static void *find_or_add(struct sf_map *map, u64 key, size_t size)
{
	void *value = sf_map_get(map, key);

	if (!value) {
		value = sf_alloc(1, size);
		sf_map_add(map, key, value);
	}
	return value;
}

static struct cpu_state *cpu_state_of(struct irq_report *report, const struct sf_record *record)
{
	u32 tid = sf_record_has(record, SF_HAS_TID) ? record->v.tid : (u32)-1;
	u64 key = sf_record_has(record, SF_HAS_CPU) ? record->v.cpu : 1ULL << 32 | tid;
	struct cpu_state *state = find_or_add(&report->states, key, sizeof(*state));

	/* A handler that was switched out returns on its own stack, perhaps on another CPU. */
	if (state->tid != tid)
		state->depth = 0;
	state->tid = tid;
	return state;
}

/* Traced code runs again, so the handlers outside the trace have returned unseen. */
static void drop_untraced(struct cpu_state *state)
{
	for (u32 i = 0; i < state->depth; i++)
		if (state->handlers[i].untraced)
			state->depth = i;
}

static void enter(struct irq_report *report, struct cpu_state *state,
		  const struct sf_record *record)
{
	u32 type = record->v.evt_type % SF_CFE_TYPES;
	u32 vector = sf_record_has(record, SF_HAS_VECTOR) ? record->v.vector : NO_VECTOR;
	struct row *row = find_or_add(&report->rows, type << 16 | vector, sizeof(*row));

	row->type = type;
	row->vector = vector;
	row->count++;
	report->entries++;
	if (!returns_by[type] || !sf_record_has(record, SF_HAS_TIME))
		return;
	if (state->depth == MAX_NESTING)
		memmove(state->handlers, state->handlers + 1,
			--state->depth * sizeof(*state->handlers));
	state->handlers[state->depth++] =
		(struct handler){ row, record->v.time,
				  !(record->flags & SF_FLAG_BRANCH) ||
					  (record->flags & SF_FLAG_TRACE_END) };
}

static void leave(struct cpu_state *state, const struct sf_record *record)
{
	for (u32 i = state->depth; i--;) {
		struct handler *handler = &state->handlers[i];
		struct row *row = handler->row;

		if (returns_by[row->type] != record->v.evt_type || record->v.time < handler->start)
			continue;
		row->timed++;
		row->total += record->v.time - handler->start;
		row->longest = sf_max(row->longest, record->v.time - handler->start);
		state->depth = i;
		return;
	}
}

static void keep_if_long(struct irq_report *report, const struct stretch *stretch)
{
	size_t at = sf_min(report->nr_stretches, SHOWN_STRETCHES);

	report->nr_stretches++;
	report->time_off += stretch->duration;
	for (; at && report->longest[at - 1].duration < stretch->duration; at--)
		if (at < SHOWN_STRETCHES)
			report->longest[at] = report->longest[at - 1];
	if (at < SHOWN_STRETCHES)
		report->longest[at] = *stretch;
}

static void take_iflag(struct irq_report *report, struct cpu_state *state,
		       const struct sf_record *record)
{
	const struct sf_frame *frame = sf_record_has(record, SF_HAS_IP) ? record->frame : NULL;
	bool closes = state->off && record->v.iflag && record->v.time >= state->open.start;

	if (closes) {
		state->open.duration = record->v.time - state->open.start;
		state->open.to = frame;
		keep_if_long(report, &state->open);
	}
	state->off = !record->v.iflag && sf_record_has(record, SF_HAS_TIME);
	if (state->off)
		state->open = (struct stretch){ .start = record->v.time,
						.began = record->v,
						.from = frame };
}

static void forget_open(struct cpu_state *state)
{
	state->depth = 0;
	state->off = false;
}

static void take_gap(struct irq_report *report, const struct sf_record *record)
{
	enum sf_kind kind = record->event->kind;

	/* Gaps of other events, such as lost samples, hide no evt or iflag record. */
	if (kind != SF_KIND_GAP && kind != SF_KIND_EVT && kind != SF_KIND_IFLAG)
		return;
	report->gaps++;
	if (record->v.has & (SF_HAS_CPU | SF_HAS_TID))
		forget_open(cpu_state_of(report, record));
	else
		sf_map_for_each(slot, &report->states)
			forget_open(slot->value);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct irq_report *report = container_of(sink, struct irq_report, sink);
	struct cpu_state *state;

	if (record->kind == SF_KIND_GAP)
		take_gap(report, record);
	if (record->kind != SF_KIND_EVT && record->kind != SF_KIND_IFLAG)
		return 0;
	state = cpu_state_of(report, record);
	if (record->flags & (record->kind == SF_KIND_EVT ? SF_FLAG_ASYNC : SF_FLAG_TRACE_BEGIN))
		drop_untraced(state);
	if (record->kind == SF_KIND_IFLAG) {
		take_iflag(report, state, record);
		return 0;
	}
	/* A PSB+ can restate the flag without a record of the change. */
	if (!(record->flags & SF_FLAG_INTR_DISABLED))
		state->off = false;
	if (record->v.evt_type && memchr(returns_by, record->v.evt_type, sizeof(returns_by)))
		leave(state, record);
	else
		enter(report, state, record);
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return a->vector != b->vector ? (int)a->vector - (int)b->vector :
					(int)a->type - (int)b->type;
}

static void print_time(struct sf_table *table, const char *name, const struct row *row, u64 ns)
{
	if (row->timed)
		sf_table_duration(table, name, ns);
	else
		sf_table_none(table, name, SF_ALIGN_RIGHT);
}

static void print_row(struct sf_table *table, const struct sf_event *evt, const struct row *row,
		      u64 entries)
{
	const char *name = sf_cfe_vector_name(row->type, row->vector);

	sf_table_row(table, evt);
	sf_table_percent(table, "percent", row->count, entries);
	sf_table_count(table, "samples", row->count);
	if (table->json)
		sf_table_count(table, "period", row->count);
	sf_table_text(table, "type", sf_cfe_name(row->type));
	if (row->vector == NO_VECTOR)
		sf_table_none(table, "vector", SF_ALIGN_RIGHT);
	else
		sf_table_count(table, "vector", row->vector);
	if (name)
		sf_table_text(table, "name", name);
	else
		sf_table_none(table, "name", SF_ALIGN_LEFT);
	sf_table_count(table, "timed", row->timed);
	print_time(table, "duration", row, row->total);
	print_time(table, "mean", row, row->total / sf_max(row->timed, 1));
	print_time(table, "max", row, row->longest);
}

static void print_rows(const struct irq_report *report, struct sf_table *table,
		       const struct sf_event *evt)
{
	struct row *rows = sf_alloc(report->rows.count + 1, sizeof(*rows));
	size_t count = 0;

	sf_map_for_each(slot, &report->rows) {
		struct row *row = slot->value;
		const u64 ranks[] = { [SORT_SAMPLES] = row->count,
				      [SORT_DURATION] = row->total,
				      [SORT_MAX] = row->longest,
				      [SORT_VECTOR] = 0 };

		row->rank = ranks[report->sort];
		rows[count++] = *row;
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	sf_table_list(table, "rows");
	sf_table_title(table,
		       "Interrupts and other events: %llu, with the time from entry to return",
		       report->entries);
	for (size_t i = 0; i < sf_min(count, report->options->top ?: SIZE_MAX); i++)
		print_row(table, evt, &rows[i], report->entries);
	free(rows);
}

static void print_place(struct sf_table *table, const char *name, const struct sf_frame *frame)
{
	struct sf_out *out;

	if (!frame) {
		sf_table_none(table, name, SF_ALIGN_LEFT);
		return;
	}
	out = sf_table_cell(table, name, SF_ALIGN_LEFT);
	if (table->json) {
		struct sf_json json = { .out = out };

		sf_json_begin(&json, NULL, '{');
		sf_json_hex(&json, "ip", frame->ip);
		sf_json_str(&json, "sym", frame->sym ? frame->sym->text : NULL);
		sf_json_str(&json, "dso", frame->dso ? frame->dso->text : NULL);
		sf_json_end(&json, '}');
	} else if (frame->sym) {
		sf_print_call(out, frame, frame->nr_inlines, true);
	} else {
		sf_out_printf(out, "0x%llx", frame->ip);
	}
}

static void print_number(struct sf_table *table, const char *name, bool has, u32 number)
{
	if (has)
		sf_table_count(table, name, number);
	else
		sf_table_none(table, name, SF_ALIGN_RIGHT);
}

static void print_stretch(struct sf_table *table, const struct stretch *stretch)
{
	const struct sf_values *v = &stretch->began;
	char comm[SF_COMM_LEN + 1] = "";

	sf_table_row(table, NULL);
	sf_table_duration(table, "duration", stretch->duration);
	if (table->json)
		sf_table_count(table, "start", stretch->start);
	else
		sf_out_printf(sf_table_cell(table, "start", SF_ALIGN_RIGHT), "%llu.%09llu",
			      stretch->start / NSEC_PER_SEC, stretch->start % NSEC_PER_SEC);
	print_number(table, "cpu", v->has & SF_HAS_CPU, v->cpu);
	print_number(table, "tid", v->has & SF_HAS_TID, v->tid);
	if (v->has & SF_HAS_COMM)
		sf_table_text(table, "comm", memcpy(comm, v->comm, SF_COMM_LEN));
	else
		sf_table_none(table, "comm", SF_ALIGN_LEFT);
	print_place(table, "began", stretch->from);
	print_place(table, "ended", stretch->to);
}

static const struct sf_event *event_of_kind(const struct sf_session *session, enum sf_kind kind)
{
	sf_vec_for_each(event, &session->events)
		if ((*event)->kind == kind)
			return *event;
	return NULL;
}

static int print_report(struct sf_sink *sink, struct sf_error *err)
{
	struct irq_report *report = container_of(sink, struct irq_report, sink);
	const struct sf_event *evt = event_of_kind(report->session, SF_KIND_EVT);
	const struct sf_event *iflag = event_of_kind(report->session, SF_KIND_IFLAG);
	u64 filtered = (evt ? evt->total.filtered : 0) + (iflag ? iflag->total.filtered : 0);
	struct sf_table table;

	if (!evt && !iflag)
		return sf_fail(
			err, -ENODATA,
			"--irq needs Intel PT's evt and iflag records, and there are none; record -e intel_pt/event/, and keep I in any --itrace");
	if (filtered)
		sf_warn("a filter dropped %llu evt and iflag records; a time is right only if no record between its two ends was dropped",
			filtered);
	sf_table_init(&table, report->session, report->options);
	print_rows(report, &table, evt);
	sf_table_list(&table, "irqs_off");
	sf_table_title(&table, "Stretches with interrupts off: %llu, %s in all; the longest",
		       report->nr_stretches, sf_duration_text(report->time_off).text);
	for (size_t i = 0; i < sf_min(report->nr_stretches, SHOWN_STRETCHES); i++)
		print_stretch(&table, &report->longest[i]);
	if (report->gaps)
		sf_table_note(&table, "Gaps in the trace: %llu. Nothing is measured across one.",
			      report->gaps);
	sf_table_finish(&table);
	return 0;
}

static void destroy(struct sf_sink *sink)
{
	struct irq_report *report = container_of(sink, struct irq_report, sink);

	sf_map_release(&report->rows, free);
	sf_map_release(&report->states, free);
	free(report);
}

int sf_report_irq(struct sf_session *session, const struct sf_report_options *options,
		  struct sf_sink **sink, struct sf_error *err)
{
	static const char *const sorts[] = { [SORT_SAMPLES] = "samples",
					     [SORT_DURATION] = "duration",
					     [SORT_MAX] = "max",
					     [SORT_VECTOR] = "vector" };
	struct irq_report *report;
	size_t sort = 0;

	while (options->sort && strcmp(options->sort, sorts[sort]) != 0)
		if (++sort == ARRAY_SIZE(sorts))
			return sf_fail_usage(
				err,
				"--irq cannot sort by '%s'; it takes one of samples, duration, max and vector",
				options->sort);
	report = sf_new(struct irq_report);
	*report = (struct irq_report){
		.sink = {
.wants = SF_HAS_COMM | SF_HAS_FRAME,
.record = take_record,
.flush = print_report,
.finish = print_report,
.destroy = destroy,
},
		.session = session,
		.options = options,
		.sort = sort,
	};
	*sink = &report->sink;
	return 0;
}
