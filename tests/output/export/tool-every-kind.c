// SPDX-License-Identifier: LGPL-2.1
/*
 * usage: tool-every-kind FILE SEED [SAMPLES]
 *
 * Writes a trace.dat that has every kind of record, with awkward names and values, which
 * test_sql.py knows. SEED tells one recording from another. SAMPLES plain samples follow, a
 * millisecond apart.
 */
#include "data-src.h"
#include "files/tracedat/tracedat.h"
#include "model/formats.h"

#define KERNEL_IP 0xffffffff81000010ULL
#define TASK	  (SF_HAS_TIME | SF_HAS_CPU | SF_HAS_TID | SF_HAS_COMM)
#define PLACE	  (SF_HAS_IP | SF_HAS_FRAME | SF_HAS_MODE)

static const char switch_format[] =
	"name: sched_switch\nID: 300\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:char next_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
	"\tfield:int next_prio;\toffset:24;\tsize:4;\tsigned:1;\n\n"
	"print fmt: \"%s %d\", REC->next_comm, REC->next_prio\n";

static struct sf_session session;
static struct sf_sink *sink;
static struct sf_error err;
static const struct sf_frame *frames[3];
static u64 now = NSEC_PER_SEC;

static void check(int ret)
{
	if (ret)
		exit(sf_error_report(&err));
}

static struct sf_event *add_event(const char *name, enum sf_kind kind)
{
	struct sf_event *event = sf_session_add_event(&session, name, kind);

	event->fields = ~0ULL;
	event->unit = "events";
	return event;
}

static struct sf_record start(struct sf_event *event, u64 has)
{
	now += NSEC_PER_MSEC;
	return (struct sf_record){
		.kind = event->kind,
		.event = event,
		.v = { .has = TASK | has,
		       .time = now,
		       .cpu = 1,
		       .pid = 10,
		       .tid = 11,
		       .comm = "app",
		       .ip = KERNEL_IP,
		       .mode = SF_MODE_KERNEL,
		       .period = 1 },
		.frame = has & SF_HAS_FRAME ? frames[0] : NULL,
		.stack = { frames, has & SF_HAS_STACK ? ARRAY_SIZE(frames) : 0 },
	};
}

static void put(struct sf_record *record)
{
	check(sink->record(sink, record, &err));
}

static void make_frames(void)
{
	const struct sf_inline inlined = { sf_session_str(&session, "inner"),
					   sf_session_str(&session, "inner.h"), 7 };
	const struct sf_frame list[] = {
		{ .kernel = true,
		  .ip = KERNEL_IP,
		  .offset = 0x10,
		  .sym = sf_session_str(&session, "schedule"),
		  .dso = sf_session_str(&session, "[kernel.kallsyms]") },
		{ .ip = 0x401020,
		  .offset = 0x20,
		  .sym = sf_session_str(
			  &session,
			  "a'); DROP TABLE samples;--\"<script>\n\\.\n\t\\N\r\033[31m\377"),
		  .dso = sf_session_str(&session, "/bin/app"),
		  .file = sf_session_str(&session, "app.c"),
		  .line = 42,
		  .nr_inlines = 1,
		  .inlines = &inlined },
		{ .ip = 0x7f0000001000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		frames[i] = sf_session_frame(&session, &list[i]);
}

static void put_samples(struct sf_event *event)
{
	struct sf_record record =
		start(event, PLACE | SF_HAS_STACK | SF_HAS_PERIOD | SF_HAS_ADDR | SF_HAS_PHYS_ADDR |
				     SF_HAS_WEIGHT | SF_HAS_WEIGHTS | SF_HAS_DATA_SRC |
				     SF_HAS_MAPPING | SF_HAS_UID | SF_HAS_PROCESS | SF_HAS_CGROUP |
				     SF_HAS_TXN | SF_HAS_CODE_PGSZ | SF_HAS_DATA_PGSZ);

	strcpy(record.v.comm, "'\\\n\t;\033\303\251\303");
	strcpy(record.v.process, "main");
	record.v.period = 3;
	record.v.addr = 1ULL << 63;
	record.v.phys_addr = 0x5000;
	record.v.weight = 200;
	record.v.weight2 = 21;
	record.v.weight3 = 22;
	record.v.txn = 6;
	record.v.code_pgsz = 2 << 20;
	record.v.data_pgsz = 4096;
	record.v.uid = 4294967294;
	record.v.gid = 100;
	record.v.data_src = SF_SRC_LOAD | SF_SRC_HIT | SF_SRC_L3 | SF_SRC_SNOOP_HITM |
			    SF_SRC_LOCKED | SF_SRC_TLB_L2 | SF_SRC_TLB_MISS;
	record.v.mem = sf_mem_decode(record.v.data_src);
	record.mapping = sf_session_str(&session, "heap");
	record.data_sym = sf_session_str(&session, "table");
	record.cgroup_path = sf_session_str(&session, "/web");
	put(&record);

	record = start(event, 0);
	record.kind = SF_KIND_GAP;
	record.gap = (struct sf_gap){ SF_GAP_LOST, 5, true, sf_session_str(&session, "ring full") };
	put(&record);
	record = start(event, 0);
	record.kind = SF_KIND_TALLY;
	record.tally.filtered = 9;
	put(&record);
}

static void put_waits(struct sf_event *event)
{
	struct sf_record record = start(event, SF_HAS_STACK | SF_HAS_DURATION | SF_HAS_RUNNABLE |
						       SF_HAS_STATE | SF_HAS_WAKER);

	record.v.duration = 5000;
	record.v.runnable = 70;
	record.v.state = 'D';
	record.v.cut = SF_CUT_START;
	record.wait = (struct sf_wait){
		.waker = { .pid = 20,
			   .tid = 21,
			   .comm = "waker",
			   .interrupt = true,
			   .stack = { frames, 1, true } },
	};
	put(&record);
	record = start(event, 0);
	record.kind = SF_KIND_THREAD;
	record.thread = (struct sf_thread_time){ 1, 2, 3, 4, 5 };
	put(&record);
}

static void put_trace(struct sf_event *event)
{
	const struct {
		u16 type;
		u8 flags[2];
		s32 pid;
		char comm[SF_COMM_LEN];
		s32 prio;
	} raw = { 300, { 0 }, 11, "a\"\\\n\377", -2 };
	struct sf_record record = start(event, SF_HAS_RAW);

	record.raw = &raw;
	record.raw_size = sizeof(raw);
	put(&record);
}

static void put_pt(struct sf_event *const *events)
{
	static const struct sf_evd evds[] = { { ~0ULL, 0 }, { 5, 21 } };
	struct sf_record record =
		start(events[SF_KIND_EVT], PLACE | SF_HAS_FLAGS | SF_HAS_EVT_TYPE | SF_HAS_VECTOR);

	record.flags = SF_FLAG_INTR_TOGGLED;
	record.v.evt_type = 1;
	record.v.vector = 14;
	record.evt.evds = evds;
	record.evt.nr_evds = ARRAY_SIZE(evds);
	put(&record);

	record = start(events[SF_KIND_IFLAG], SF_HAS_FLAGS | SF_HAS_IFLAG);
	record.flags = SF_FLAG_INTR_DISABLED | SF_FLAG_INTR_TOGGLED;
	record.v.iflag = 1;
	put(&record);

	record = start(events[SF_KIND_BRANCH], PLACE | SF_HAS_FLAGS | SF_HAS_ADDR);
	record.flags = 0x7fff;
	record.v.addr = frames[1]->ip;
	record.target = frames[1];
	put(&record);

	record = start(events[SF_KIND_PTWRITE], PLACE);
	record.ptwrite.payload = ~1ULL;
	put(&record);

	record = start(events[SF_KIND_POWER], 0);
	record.power.type = SF_POWER_MWAIT;
	record.power.payload = 1ULL << 32 | 0x20;
	put(&record);
}

int main(int argc, char **argv)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	static const char *const names[] = { "page-faults", "offcpu", "sched:sched_switch",
					     "evt",	    "iflag",  "branches",
					     "ptwrite",	    "mwait" };
	long samples = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
	struct sf_event *events[ARRAY_SIZE(names)];

	if (argc < 3)
		return 2;
	session.origin = (struct sf_origin){
		.hostname = sf_format("host-%s", argv[2]),
		.clock = "mono",
		.nr_cpus = 2,
		.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
		.long_size = sizeof(long),
		.start = now,
	};
	snprintf((char *)session.origin.id, sizeof(session.origin.id), "%s", argv[2]);
	for (size_t kind = 0; kind < ARRAY_SIZE(names); kind++)
		events[kind] = add_event(names[kind], kind);
	events[SF_KIND_TRACE]->raw = SF_RAW_TRACEPOINT;
	check(sf_session_add_format(&session, "sched", switch_format, strlen(switch_format),
				    &events[SF_KIND_TRACE]->tracepoint, &err));
	make_frames();
	check(sf_outfile_prepare(&file, argv[1], &err));
	sink = sf_tracedat_create(&file, &session);
	put_samples(events[SF_KIND_SAMPLE]);
	put_waits(events[SF_KIND_OFFCPU]);
	put_trace(events[SF_KIND_TRACE]);
	put_pt(events);
	for (long i = 0; i < samples; i++) {
		struct sf_record record =
			start(events[SF_KIND_SAMPLE], PLACE | SF_HAS_PERIOD | SF_HAS_STACK);

		record.v.cpu = i % 2;
		put(&record);
	}
	check(sink->finish(sink, &err));
	sf_sink_free(sink);
	sf_session_release(&session);
	return 0;
}
