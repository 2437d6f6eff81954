// SPDX-License-Identifier: LGPL-2.1
/* After any number of flushes, a report prints what one run over the same records would. */
#include "data-src.h"
#include "output/report/report.h"
#include "pt-names.h"
#include "unit.h"

#define TASK (SF_HAS_TIME | SF_HAS_CPU | SF_HAS_TID | SF_HAS_COMM)
#define CODE (SF_HAS_IP | SF_HAS_FRAME | SF_HAS_STACK)
#define DATA (SF_HAS_PERIOD | SF_HAS_ADDR | SF_HAS_WEIGHT | SF_HAS_DATA_SRC | SF_HAS_MAPPING)
#define WAIT (SF_HAS_DURATION | SF_HAS_RUNNABLE | SF_HAS_STATE | SF_HAS_WAKER)

#define FUNCTIONS 12
#define LINES	  5
#define MAX_DEPTH 6

/* Few records leave many rows tied. By the last two, --mem keeps latencies in a histogram. */
static const size_t flush_after[] = { 0, 7, 40, 40, 150, 600, 9000, 12000 };

static const struct {
	const char *name;
	enum sf_kind kind;
	u64 fields;
} events[] = {
	{ "mem-loads", SF_KIND_SAMPLE, TASK | CODE | DATA },
	{ "cycles", SF_KIND_SAMPLE, TASK | CODE | SF_HAS_PERIOD },
	{ "offcpu", SF_KIND_OFFCPU, TASK | CODE | WAIT },
	{ "evt", SF_KIND_EVT, TASK | SF_HAS_EVT_TYPE | SF_HAS_VECTOR },
	{ "iflag", SF_KIND_IFLAG, TASK | SF_HAS_IP | SF_HAS_FRAME | SF_HAS_IFLAG },
};

/* Every run gets the same records, in a session of its own. */
struct run {
	struct sf_session session;
	struct sf_report_options options;
	struct sf_out out;
	struct sf_sink *sink;
	struct sf_error err;
	size_t records;
	u64 random;
};

static u32 pick(struct run *run, u32 choices)
{
	run->random = sf_hash_mix(run->random, 1);
	return run->random % choices;
}

static const struct sf_frame *pick_frame(struct run *run)
{
	u32 function = pick(run, FUNCTIONS), line = pick(run, LINES);
	sf_cleanup(free) char *name = sf_format("function%u", function);
	struct sf_frame frame = {
		.kernel = function < 2,
		.ip = 0x1000 * (function + 1) + line,
		.offset = line,
		.sym = sf_session_str(&run->session, name),
		.dso = sf_session_str(&run->session, function < 2 ? "[kernel]" : "/bin/app"),
		.file = sf_session_str(&run->session, "app.c"),
		.line = function * LINES + line,
	};

	return sf_session_frame(&run->session, &frame);
}

static void pick_values(struct run *run, struct sf_values *v)
{
	v->time = ++run->records * NSEC_PER_MSEC;
	v->pid = 10;
	v->cpu = pick(run, 2);
	v->tid = v->pid + v->cpu;
	snprintf(v->comm, sizeof(v->comm), "%s", v->cpu ? "worker" : "main");
	v->period = 100;
	v->addr = 0x10000 + 8 * pick(run, 2048);
	v->weight = pick(run, 900);
	v->mem.op = pick(run, 2) ? SF_MEM_OP_LOAD : SF_MEM_OP_STORE;
	v->mem.lvl = pick(run, 3);
	v->duration = NSEC_PER_USEC << pick(run, 10);
	v->runnable = v->duration / 4;
	v->state = pick(run, 2) ? 'S' : 'D';
	v->evt_type = pick(run, 2) ? SF_CFE_INTR : SF_CFE_IRET;
	v->vector = 32 + pick(run, 4);
	v->iflag = pick(run, 2);
}

static void add_record(struct run *run)
{
	struct sf_event *event = run->session.events.at[pick(run, ARRAY_SIZE(events))];
	const struct sf_frame *frames[MAX_DEPTH];
	struct sf_record record = {
		.kind = event->kind,
		.flags = SF_FLAG_BRANCH | SF_FLAG_INTR_DISABLED,
		.event = event,
		.v.has = event->fields,
		.mapping = sf_session_str(&run->session, "heap"),
		.stack = { frames, 1 + pick(run, MAX_DEPTH) },
	};

	pick_values(run, &record.v);
	for (u32 level = 0; level < record.stack.depth; level++)
		frames[level] = pick_frame(run);
	record.stack.truncated = record.stack.depth == MAX_DEPTH;
	record.frame = frames[0];
	record.v.ip = frames[0]->ip;
	if (event->kind == SF_KIND_OFFCPU && !pick(run, 10)) {
		record.kind = SF_KIND_THREAD;
		record.thread.start = record.v.time - pick(run, 2) * NSEC_PER_MSEC;
		record.thread.waits = run->records;
	} else {
		event->total.kept++;
	}
	assert_int_equal(run->sink->record(run->sink, &record, &run->err), 0);
}

static void start(struct run *run, sf_report_fn *report, const struct sf_report_options *options)
{
	*run = (struct run){ .options = *options };
	run->options.out = &run->out;
	sf_out_init(&run->out, SF_OUT_MEMORY);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		sf_session_add_event(&run->session, events[i].name, events[i].kind)->fields =
			events[i].fields;
	assert_int_equal(report(&run->session, &run->options, &run->sink, &run->err), 0);
	assert_non_null(run->sink->flush);
}

/* What the report prints once it has had @records. The caller frees it. */
static char *print_after(struct run *run, size_t records, bool last)
{
	while (run->records < records)
		add_record(run);
	assert_int_equal((last ? run->sink->finish : run->sink->flush)(run->sink, &run->err), 0);
	return sf_out_take(&run->out);
}

static void stop(struct run *run)
{
	sf_sink_free(run->sink);
	sf_session_release(&run->session);
}

static void check_format(sf_report_fn *report, const struct sf_report_options *options,
			 const char *mark)
{
	struct run flushed, once;

	start(&flushed, report, options);
	for (size_t i = 0; i < ARRAY_SIZE(flush_after); i++) {
		bool last = i + 1 == ARRAY_SIZE(flush_after);
		sf_cleanup(free) char *actual = print_after(&flushed, flush_after[i], last);
		sf_cleanup(free) char *expected = NULL;

		start(&once, report, options);
		expected = print_after(&once, flush_after[i], true);
		stop(&once);
		assert_string_equal(actual, expected);
		if (last)
			assert_non_null(strstr(actual, mark));
	}
	stop(&flushed);
}

/* @mark is in both the text and the JSON, and shows that the records reached the output. */
static void check(sf_report_fn *report, struct sf_report_options options, const char *mark)
{
	check_format(report, &options, mark);
	options.json = true;
	check_format(report, &options, mark);
}

static void check_with_stacks(sf_report_fn *report, const char *sort, const char *mark)
{
	static const struct sf_report_options variants[] = {
		{ .children = SF_CHILDREN_SHOWN },
		{ .children = SF_CHILDREN_HIDDEN },
		{ .children = SF_CHILDREN_RANKED },
		{ .children = SF_CHILDREN_SHOWN, .graph = SF_GRAPH_CALLERS },
		{ .children = SF_CHILDREN_RANKED, .graph = SF_GRAPH_CALLERS },
		{ .children = SF_CHILDREN_RANKED, .graph = SF_GRAPH_CALLEES },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct sf_report_options options = variants[i];

		options.sort = sort;
		check(report, options, mark);
	}
}

static void profile_survives_a_flush(void **state)
{
	check_with_stacks(sf_report_profile, NULL, "function7");
	check_with_stacks(sf_report_profile, "task", "worker");
}

static void tied_source_lines_keep_their_order(void **state)
{
	check_with_stacks(sf_report_profile, "srcline", "app.c:37");
}

static void off_cpu_survives_a_flush(void **state)
{
	check_with_stacks(sf_report_offcpu, NULL, "function7");
}

static void mem_survives_a_flush(void **state)
{
	check(sf_report_mem, (struct sf_report_options){ 0 }, "heap");
	check(sf_report_mem, (struct sf_report_options){ .sort = "sym" }, "function7");
}

static void irq_survives_a_flush(void **state)
{
	check(sf_report_irq, (struct sf_report_options){ 0 }, "function");
	check(sf_report_irq, (struct sf_report_options){ .sort = "max" }, "function");
}

static void stat_survives_a_flush(void **state)
{
	check(sf_report_stat, (struct sf_report_options){ 0 }, "mem-loads");
}

UNIT_MAIN(cmocka_unit_test(profile_survives_a_flush),
	  cmocka_unit_test(tied_source_lines_keep_their_order),
	  cmocka_unit_test(off_cpu_survives_a_flush), cmocka_unit_test(mem_survives_a_flush),
	  cmocka_unit_test(irq_survives_a_flush), cmocka_unit_test(stat_survives_a_flush))
