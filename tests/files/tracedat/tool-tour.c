// SPDX-License-Identifier: LGPL-2.1
/* tool-tour FILE: writes a small recording that has every kind of record, with values to know. */
#include "data-src.h"
#include "specimen.h"

#define TASK (SF_HAS_TIME | SF_HAS_CPU | SF_HAS_TID | SF_HAS_COMM | SF_HAS_PROCESS)
#define CODE (SF_HAS_IP | SF_HAS_FRAME | SF_HAS_MODE)

static struct sf_session session;
static struct sf_sink *sink;
static const struct sf_frame *user[2], *kernel[3];

static const struct sf_name *name(const char *text)
{
	return text ? sf_session_str(&session, text) : NULL;
}

static const struct sf_frame *frame(u64 ip, const char *sym, const char *dso)
{
	return sf_session_frame(&session, &(struct sf_frame){ .kernel = ip >> 63,
							      .ip = ip,
							      .offset = sym ? ip & 0xff : 0,
							      .sym = name(sym),
							      .dso = name(dso) });
}

static void make_frames(void)
{
	struct sf_inline inlined = { name("load"), name("src/table.h"), 7 };
	struct sf_frame lookup = *frame(0x401010, "table<int, char>::lookup", "/opt/app");

	lookup.file = name("src/app.cc");
	lookup.line = 42;
	lookup.inlines = &inlined;
	lookup.nr_inlines = 1;
	user[0] = sf_session_frame(&session, &lookup);
	user[1] = frame(0x401120, "main", "/opt/app");
	kernel[0] = frame(0xffffffff81000230, "schedule", "[kernel.kallsyms]");
	kernel[1] = frame(0x401230, "bad\n\033[2J\377%n\"", "/opt/app");
	kernel[2] = frame(0x7f0000001000, NULL, NULL);
}

static struct sf_event *add_event(const char *called, enum sf_kind kind)
{
	return sf_session_add_event(&session, called, kind);
}

static struct sf_record begin(struct sf_event *event, u64 has)
{
	static u32 count;

	count++;
	return (struct sf_record){
		.kind = event->kind,
		.event = event,
		.frame = has & SF_HAS_FRAME ? user[0] : NULL,
		.v = { .has = has,
		       .time = 100 * NSEC_PER_SEC + count * NSEC_PER_MSEC + 1,
		       .cpu = count % 2,
		       .pid = 1000,
		       .tid = 1001,
		       .comm = "worker",
		       .process = "app",
		       .ip = user[0]->ip },
	};
}

static void put(struct sf_record *record)
{
	if (sf_kind_is_data(record->kind))
		record->event->fields |= record->v.has;
	check(sink->record(sink, record, &error));
}

static void put_gap(struct sf_event *event, struct sf_gap gap)
{
	struct sf_record record = begin(event, SF_HAS_TIME | SF_HAS_CPU);

	record.kind = SF_KIND_GAP;
	record.gap = gap;
	put(&record);
}

static void put_tally(struct sf_event *event, struct sf_tally tally)
{
	struct sf_record record = begin(event, SF_HAS_TIME | SF_HAS_CPU);

	record.kind = SF_KIND_TALLY;
	record.tally = tally;
	put(&record);
}

static void put_samples(void)
{
	struct sf_event *event = add_event("page-faults", SF_KIND_SAMPLE);
	struct sf_record record = begin(event, TASK | CODE | SF_HAS_PERIOD | SF_HAS_ADDR |
						       SF_HAS_STACK | SF_HAS_MAPPING);

	event->filter = sf_strdup("comm == \"worker\"");
	record.v.period = 1;
	record.v.addr = 0x200000001000;
	record.mapping = name("heap");
	record.stack = (struct sf_stack){ user, 2 };
	put(&record);
	record = begin(event, TASK | SF_HAS_ADDR);
	record.v.tid = 1002;
	strcpy(record.v.comm, "a\nb\033[m\377%s");
	put(&record);
	record = begin(event, SF_HAS_IP);
	put(&record);
	put_tally(event, (struct sf_tally){ 500 });
	put_tally(event, (struct sf_tally){ 40 });
	put_gap(event, (struct sf_gap){ SF_GAP_LOST, 7 });
	put_gap(event, (struct sf_gap){ SF_GAP_LOST, 20, true });
	put_gap(event, (struct sf_gap){ SF_GAP_THROTTLED, 2 });
	put_gap(sf_session_side_band(&session), (struct sf_gap){ SF_GAP_LOST, 3 });
}

static void put_memory_sample(void)
{
	/* The capabilities, CTL, RIP, DATA, DATA2, DATA3 (a load), and the two addresses. */
	static const u8 registers[60] = { [12] = 0x10, 0x10, 0x40, [36] = 1 };
	static const struct sf_branch branch = { 0x401130, 0x401000, 9 << 4 | 1 };
	struct sf_record record = begin(add_event("ibs_op//", SF_KIND_SAMPLE),
					TASK | CODE | (2 * SF_HAS_CGROUP - 1) | SF_HAS_UID |
						SF_HAS_MAPPING | SF_HAS_RAW | SF_HAS_BRANCHES);
	struct sf_values *v = &record.v;

	record.event->raw = SF_RAW_IBS_OP;
	record.event->unit = "cycles";
	v->period = 100000;
	v->addr = 0x404040;
	v->phys_addr = 0x12345040;
	v->id = 77;
	v->txn = 2;
	v->weight = 250;
	v->weight2 = 260;
	v->weight3 = 3;
	/* A load that local RAM served after a miss in the L2 TLB, as Linux 6.1 reports IBS's. */
	v->data_src = 0x51081042;
	v->mem = sf_mem_decode(v->data_src);
	v->code_pgsz = 4096;
	v->data_pgsz = 2 << 20;
	v->cgroup = 21;
	v->uid = 33;
	v->gid = 34;
	record.cgroup_path = name("/web");
	record.mapping = name("/opt/app");
	record.data_sym = name("counters");
	record.raw = registers;
	record.raw_size = sizeof(registers);
	record.branches = &branch;
	record.nr_branches = 1;
	put(&record);
}

static void put_waits(void)
{
	struct sf_event *event = add_event("offcpu", SF_KIND_OFFCPU);
	struct sf_record record = begin(event, TASK | CODE | SF_HAS_DURATION | SF_HAS_RUNNABLE |
						       SF_HAS_STATE | SF_HAS_STACK | SF_HAS_WAKER);

	record.frame = kernel[0];
	record.v.ip = kernel[0]->ip;
	record.v.mode = SF_MODE_KERNEL;
	record.v.duration = 12500000;
	record.v.runnable = 4000;
	record.v.state = 'D';
	record.stack = (struct sf_stack){ kernel, 3, true };
	record.v.cut = SF_CUT_START;
	record.wait = (struct sf_wait){ { 1000, 1000, "app", false, { user + 1, 1 } } };
	put(&record);
	put_tally(event, (struct sf_tally){ 9, 1500000 });
	record = begin(event, TASK);
	record.kind = SF_KIND_THREAD;
	record.thread = (struct sf_thread_time){ 100 * NSEC_PER_SEC, 1000000, 4000, 11996001, 10 };
	put(&record);
}

static void put_probe(struct sf_event *event, u64 has, const char path[8])
{
	struct sf_record record = begin(event, has | SF_HAS_RAW);
	u8 raw[PROBE_SIZE];

	fill_probe(raw, &record, -5, path);
	record.raw = raw;
	record.raw_size = sizeof(raw);
	put(&record);
}

static struct sf_record begin_pt(const char *called, enum sf_kind kind, u64 has, u32 flags)
{
	struct sf_record record = begin(add_event(called, kind), TASK | CODE | SF_HAS_FLAGS | has);

	record.flags = flags;
	return record;
}

static void put_pt(void)
{
	static const struct sf_evd evds[] = { { 0x4e2e, 0 }, { 0, 21 } };
	struct sf_record record = begin_pt("evt", SF_KIND_EVT, SF_HAS_EVT_TYPE | SF_HAS_VECTOR,
					   SF_FLAG_BRANCH | SF_FLAG_CALL | SF_FLAG_ASYNC |
						   SF_FLAG_INTERRUPT | SF_FLAG_INTR_TOGGLED);

	record.v.evt_type = 1;
	record.v.vector = 14;
	record.evt.evds = evds;
	record.evt.nr_evds = 2;
	put(&record);
	record = begin_pt("iflag", SF_KIND_IFLAG, SF_HAS_IFLAG,
			  SF_FLAG_INTR_DISABLED | SF_FLAG_INTR_TOGGLED);
	record.v.iflag = 1;
	put(&record);
	record = begin_pt("branches", SF_KIND_BRANCH, SF_HAS_ADDR, SF_FLAG_BRANCH | SF_FLAG_RETURN);
	record.target = user[1];
	record.v.addr = user[1]->ip;
	put(&record);
	record = begin_pt("ptwrite", SF_KIND_PTWRITE, 0, 0);
	record.ptwrite.payload = 0xfeedface;
	put(&record);
	record = begin_pt("cbr", SF_KIND_POWER, 0, 0);
	record.power.type = SF_POWER_CBR;
	record.power.payload = 2400ULL << 32 | 30 << 16 | 24;
	put(&record);
	put_gap(add_event("intel_pt", SF_KIND_GAP), (struct sf_gap){ SF_GAP_OVERFLOW });
	put_gap(record.event, (struct sf_gap){ SF_GAP_DECODE_ERROR, .detail = name("no code") });
}

int main(int argc, char **argv)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	session.origin = (struct sf_origin){
		.kernel = sf_strdup("6.1.0"),
		.arch = sf_strdup("x86_64"),
		.cmdline = sf_strdup("record -- app"),
		.clock = "mono",
		.id = "made-up",
		.nr_cpus = 2,
		.long_size = 8,
		.start = 100 * NSEC_PER_SEC,
		.window = 100 * NSEC_PER_SEC + NSEC_PER_MSEC,
		.end = 101 * NSEC_PER_SEC,
	};
	make_frames();
	check(sf_outfile_prepare(&file, argv[1], &error));
	sink = sf_tracedat_create(&file, &session);
	put_samples();
	put_memory_sample();
	put_waits();
	add_probe(&session, "traced", 1, SF_KIND_TRACE);
	tep_parse_kallsyms(session.tep,
			   "ffffffff81000100 T do_work\nffffffff81000200 T schedule\n");
	put_probe(session.events.at[session.events.count - 1], TASK, "/a/path");
	put_probe(add_probe(&session, "sampled", 2, SF_KIND_SAMPLE), TASK | CODE, "\033[2J\n\377.");
	put_pt();
	check(sink->finish(sink, &error));
	sf_sink_free(sink);
	return 0;
}
