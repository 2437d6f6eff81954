/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A record, described once: its fields, and its kinds with the fields of each. The filter, sort
 * keys, the plan, trace.dat, script and SQL all go by these tables.
 *
 * Names, tags, ids, sizes and the order of each list are in users' files and scripts. Never change
 * one; add a new one at the end of its list.
 *
 * The tables are in a header so that the compiler can unroll the loops that run for each sample.
 * All other code uses the single copies sf_fields and sf_kinds.
 */
#ifndef SF_MODEL_TABLES_H
#define SF_MODEL_TABLES_H

#include <linux/perf_event.h>

#include "data-src.h"
#include "model/fields.h"

/* clang-format off */
enum sf_field_id {
	/* What a filter can name, in the order of "list fields". */
	FIELD_EVENT, FIELD_TIME, FIELD_ELAPSED, FIELD_PERIOD, FIELD_CPU, FIELD_PID, FIELD_TID,
	FIELD_COMM, FIELD_PROCESS, FIELD_UID, FIELD_GID, FIELD_CGROUP, FIELD_ID, FIELD_IP,
	FIELD_KERNEL, FIELD_USER, FIELD_SYM, FIELD_DSO, FIELD_STACK, FIELD_CODE_PGSZ, FIELD_TXN,
	FIELD_ADDR, FIELD_PHYS_ADDR, FIELD_DATA_PGSZ, FIELD_MAPPING, FIELD_WEIGHT, FIELD_WEIGHT2,
	FIELD_WEIGHT3, FIELD_OP, FIELD_LVL, FIELD_REMOTE, FIELD_HOPS, FIELD_SNOOP, FIELD_DTLB,
	FIELD_LOCK, FIELD_BLK, FIELD_DURATION, FIELD_RUNNABLE, FIELD_STATE, FIELD_EVT_TYPE,
	FIELD_VECTOR, FIELD_IFLAG, FIELD_CUT, FIELD_ARG0, FIELD_ARG1, FIELD_ARG2, FIELD_ARG3,
	FIELD_ARG4, FIELD_ARG5, FIELD_RETVAL, FIELD_SPAN, FIELD_SPAN_DURATION,
	FIELD_INSTANCE, FIELD_WAKER, FIELD_WAKER_STACK,
	SF_NAMED_FIELDS,
	/* What is only written out. */
	FIELD_KIND = SF_NAMED_FIELDS, FIELD_MODE, FIELD_DATA_SRC, FIELD_CGROUP_PATH, FIELD_DATA_SYM,
	FIELD_FRAME_ID, FIELD_STACK_ID, FIELD_TARGET_ID, FIELD_FLAGS, FIELD_LETTERS, FIELD_ARGS,
	FIELD_WAIT_START, FIELD_WAKER_PID, FIELD_WAKER_TID, FIELD_WAKER_COMM,
	FIELD_WAKER_INTERRUPT, FIELD_WAKER_STACK_ID, FIELD_VECTOR_BYTE, FIELD_VECTOR_NAME,
	FIELD_VIA_BRANCH, FIELD_PTWRITE_PAYLOAD, FIELD_POWER_PAYLOAD, FIELD_POWER_TYPE, FIELD_COUNT,
	FIELD_REASON, FIELD_ESTIMATE, FIELD_DETAIL, FIELD_FILTERED, FIELD_FILTERED_DURATION,
	FIELD_THREAD_START, FIELD_RUNNING, FIELD_THREAD_RUNNABLE, FIELD_BLOCKED, FIELD_WAITS,
	SF_FIELDS,
};

#define AT(member)    .offset = offsetof(struct sf_record, member)
#define IN(member)    AT(member), .size = sizeof(((struct sf_record *)NULL)->member)
#define HAS(bit)      .needs = SF_HAS_##bit
#define AS(how)	      .shape = SF_AS_##how
#define SAMPLE(bit)   .sample_type = PERF_SAMPLE_##bit
#define FROM(where)   .from = SF_FROM_##where
#define FILTER(t, h)  .type = SF_TYPE_##t, .help = h
#define MEM(part, h)  { "mem_" #part, IN(v.mem.part), HAS(DATA_SRC), AS(MEM), FILTER(MEM, h), \
			.hidden = true
#define ARG(n, nth)   { "arg" #n, IN(v.args[n]), HAS(ARG(n)), AS(SIGNED), .tag = 72 + 2 * (n), \
			FILTER(INTEGER, "the " nth " argument of a probe, or of a span's start"), \
			.yields = true, .schema = 2 }

static const struct sf_field sf_field_table[SF_FIELDS] = {
	[FIELD_EVENT] = { "event", FILTER(EVENT, "the event's name") },
	[FIELD_TIME] = { "time", IN(v.time), HAS(TIME), FILTER(TIME, "the time stamp") },
	[FIELD_ELAPSED] = { "elapsed", IN(v.elapsed), HAS(TIME),
		FILTER(DURATION, "time since the recording began") },
	[FIELD_PERIOD] = { "period", IN(v.period), HAS(PERIOD), .tag = 36, FROM(SAMPLE),
		FILTER(NUMBER, "how many events the sample stands for") },
	[FIELD_CPU] = { "cpu", IN(v.cpu), HAS(CPU), FILTER(CPU, "the CPU"), .small = true },
	[FIELD_PID] = { "pid", IN(v.pid), HAS(TID), AS(SIGNED),
		FILTER(NUMBER, "the process's id") },
	[FIELD_TID] = { "tid", IN(v.tid), HAS(TID), AS(SIGNED), FILTER(NUMBER, "the thread's id") },
	[FIELD_COMM] = { "comm", IN(v.comm), HAS(COMM), AS(COMM), FROM(TASK),
		FILTER(COMM, "the thread's name") },
	[FIELD_PROCESS] = { "process", IN(v.process), HAS(PROCESS), AS(COMM), FROM(TASK),
		FILTER(COMM, "the process's name") },
	[FIELD_UID] = { "uid", IN(v.uid), HAS(UID), .tag = 56, FROM(TASK),
		FILTER(USER, "the real user") },
	[FIELD_GID] = { "gid", IN(v.gid), HAS(UID), .tag = 58, FROM(TASK),
		FILTER(GROUP, "the real group") },
	[FIELD_CGROUP] = { "cgroup", IN(v.cgroup), HAS(CGROUP), .tag = 54, SAMPLE(CGROUP),
		FROM(TASK), FILTER(CGROUP, "the task's own cgroup"), .key = "cgroup_id" },
	[FIELD_ID] = { "id", IN(v.id), HAS(ID), .tag = 38, SAMPLE(ID), FROM(SAMPLE),
		FILTER(NUMBER, "the kernel's id for the event") },

	[FIELD_IP] = { "ip", IN(v.ip), HAS(IP), AS(HEX), FROM(SAMPLE),
		FILTER(ADDRESS, "the instruction's address") },
	[FIELD_KERNEL] = { "kernel", IN(v.mode), HAS(MODE), .truth = SF_MODE_KERNEL,
		FILTER(BOOL, "the CPU was in the kernel") },
	[FIELD_USER] = { "user", IN(v.mode), HAS(MODE), .truth = SF_MODE_USER,
		FILTER(BOOL, "the CPU was in user space") },
	[FIELD_SYM] = { "sym", HAS(FRAME), FILTER(SYM, "the function") },
	[FIELD_DSO] = { "dso", HAS(FRAME), FILTER(DSO, "the function's file") },
	[FIELD_STACK] = { "stack", HAS(STACK), .option = "-g",
		FILTER(STACK, "any function on the stack, inlined or not") },
	[FIELD_CODE_PGSZ] = { "code_pgsz", IN(v.code_pgsz), HAS(CODE_PGSZ), .tag = 50,
		SAMPLE(CODE_PAGE_SIZE), FROM(SAMPLE) | SF_FROM_PAGE_TABLES,
		FILTER(SIZE, "the size of the page at ip"), .option = "--code-page-size",
		.sort_key = "code_page_size", .script_field = "code_page_size" },
	[FIELD_TXN] = { "txn", IN(v.txn), HAS(TXN), AS(HEX), .tag = 40, SAMPLE(TRANSACTION),
		FROM(DRIVER), FILTER(ADDRESS, "transaction flags"), .sort_key = "transaction" },

	[FIELD_ADDR] = { "addr", IN(v.addr), HAS(ADDR), AS(HEX), .tag = 32, SAMPLE(ADDR),
		FROM(DRIVER), FILTER(ADDRESS, "the data's address, or a branch's target") },
	[FIELD_PHYS_ADDR] = { "phys_addr", IN(v.phys_addr), HAS(PHYS_ADDR), AS(HEX), .tag = 34,
		SAMPLE(PHYS_ADDR), FROM(ADDRESS) | SF_FROM_PAGE_TABLES,
		FILTER(ADDRESS, "the data's physical address"), .option = "--phys-data",
		.sort_key = "phys_daddr", .script_field = "phys_addr" },
	[FIELD_DATA_PGSZ] = { "data_pgsz", IN(v.data_pgsz), HAS(DATA_PGSZ), .tag = 52,
		SAMPLE(DATA_PAGE_SIZE), FROM(ADDRESS) | SF_FROM_PAGE_TABLES,
		FILTER(SIZE, "the size of the page at addr"), .option = "--data-page-size",
		.sort_key = "data_page_size", .script_field = "data_page_size" },
	[FIELD_MAPPING] = { "mapping", AT(mapping), HAS(MAPPING), AS(NAME), FROM(ADDRESS),
		FILTER(MAPPING, "where addr lies: heap, stack, anon or a file"),
		.sort_key = "dso_daddr" },
	[FIELD_WEIGHT] = { "weight", IN(v.weight), HAS(WEIGHT), .tag = 42, SAMPLE(WEIGHT),
		FROM(DRIVER), FILTER(NUMBER, "the access's latency in cycles"),
		.aliases = { "weight1" }, .sort_key = "local_weight" },
	[FIELD_WEIGHT2] = { "weight2", IN(v.weight2), HAS(WEIGHTS), .tag = 44,
		SAMPLE(WEIGHT_STRUCT), FROM(DRIVER), FILTER(NUMBER, "the instruction's latency"),
		.aliases = { "ins_lat" }, .hidden = true },
	[FIELD_WEIGHT3] = { "weight3", IN(v.weight3), HAS(WEIGHTS), .tag = 46,
		SAMPLE(WEIGHT_STRUCT), FROM(DRIVER),
		FILTER(NUMBER, "pipeline or retirement latency"), .aliases = { "p_stage_cyc",
		"retire_lat" }, .hidden = true },
	[FIELD_OP] = MEM(op, "the kind of access") },
	[FIELD_LVL] = MEM(lvl, "what served the access"), .aliases = { "mem_lvlnum" },
		.sort_key = "mem" },
	[FIELD_REMOTE] = MEM(remote, "whether a remote cache or node served it"),
		.truth = SF_MEM_REMOTE_REMOTE },
	[FIELD_HOPS] = MEM(hops, "how remote that was") },
	[FIELD_SNOOP] = MEM(snoop, "what other caches answered"), .sort_key = "snoop" },
	[FIELD_DTLB] = MEM(dtlb, "what translated the address"), .sort_key = "tlb" },
	[FIELD_LOCK] = MEM(lock, "whether the access was locked"), .truth = SF_MEM_LOCK_LOCKED,
		.sort_key = "locked" },
	[FIELD_BLK] = MEM(blk, "what blocked the load"), .sort_key = "blocked" },

	[FIELD_DURATION] = { "duration", IN(v.duration), HAS(DURATION), .tag = 60, FROM(WAIT),
		FILTER(DURATION, "the length of a wait or a span"), .option = "--off-cpu" },
	[FIELD_RUNNABLE] = { "runnable", IN(v.runnable), HAS(RUNNABLE), .tag = 62, FROM(WAIT),
		FILTER(DURATION, "the part of it spent waiting for a CPU"), .option = "--off-cpu" },
	[FIELD_STATE] = { "state", IN(v.state), HAS(STATE), AS(STATE), .tag = 64, FROM(WAIT),
		FILTER(STATE, "the task's state in a wait; R is preempted"), .option = "--off-cpu",
		.hidden = true },

	[FIELD_EVT_TYPE] = { "evt_type", IN(v.evt_type), HAS(EVT_TYPE), AS(EVT_TYPE), .tag = 66,
		FILTER(EVT, "the type of an Intel PT event"), .key = "type", .hidden = true },
	[FIELD_VECTOR] = { "vector", IN(v.vector), HAS(VECTOR), .tag = 68,
		FILTER(VECTOR, "its interrupt vector") },
	[FIELD_IFLAG] = { "iflag", IN(v.iflag), HAS(IFLAG), .tag = 70, .truth = 1,
		FILTER(BOOL, "the interrupt flag's new value") },
	[FIELD_CUT] = { "cut", IN(v.cut), HAS(DURATION), AS(CUT), .mask = SF_CUT_START | SF_CUT_END,
		FILTER(BOOL, "the start or the end of a wait or a span was not seen"),
		.sparse = true, .yields = true },
	[FIELD_ARG0] = ARG(0, "first"),
	[FIELD_ARG1] = ARG(1, "second"),
	[FIELD_ARG2] = ARG(2, "third"),
	[FIELD_ARG3] = ARG(3, "fourth"),
	[FIELD_ARG4] = ARG(4, "fifth"),
	[FIELD_ARG5] = ARG(5, "sixth"),
	[FIELD_RETVAL] = { "retval", IN(v.retval), HAS(RETVAL), AS(SIGNED), .tag = 84,
		FILTER(INTEGER, "what a span's function or system call returned"), .yields = true },
	[FIELD_SPAN] = { "span", AT(span), HAS(SPAN), AS(NAME), .option = "--span",
		FILTER(SPAN, "the innermost kept span that holds the record"), .yields = true,
		.schema = 2 },
	[FIELD_SPAN_DURATION] = { "span_duration", IN(span_duration), HAS(SPAN), .tag = 86,
		FILTER(DURATION, "the length of that span"), .option = "--span", .yields = true,
		.schema = 2 },
	[FIELD_INSTANCE] = { "instance", AT(trace.instance), HAS(INSTANCE), AS(NAME),
		FILTER(INSTANCE, "the ftrace instance, in a file of stock trace-cmd"),
		.yields = true, .schema = 2 },
	[FIELD_WAKER] = { "waker", IN(wait.waker.comm), HAS(WAKER), .option = "--off-cpu",
		FILTER(COMM, "the name of the thread that ended a wait"), .yields = true },
	[FIELD_WAKER_STACK] = { "waker_stack", HAS(WAKER) | SF_HAS_STACK, .option = "--waker-stack",
		FILTER(STACK, "any function on that thread's stack"), .yields = true },

	[FIELD_KIND] = { "kind", IN(kind), AS(KIND) },
	[FIELD_MODE] = { "mode", IN(v.mode), HAS(MODE), AS(MODE), FROM(SAMPLE) },
	[FIELD_DATA_SRC] = { "data_src", IN(v.data_src), HAS(DATA_SRC), AS(HEX), .tag = 48,
		SAMPLE(DATA_SRC), FROM(DRIVER) },
	[FIELD_CGROUP_PATH] = { "cgroup", AT(cgroup_path), AS(NAME) },
	[FIELD_DATA_SYM] = { "data_sym", AT(data_sym), AS(NAME) },
	[FIELD_FRAME_ID] = { "frame_id", AT(frame), HAS(FRAME), AS(FRAME) },
	[FIELD_STACK_ID] = { "stack_id", AT(stack), HAS(STACK), AS(STACK) },
	[FIELD_TARGET_ID] = { "target_frame_id", AT(target), AS(FRAME) },
	[FIELD_FLAGS] = { "flags", IN(flags), AS(SIGNED) },
	[FIELD_LETTERS] = { "flag_letters", IN(flags), AS(FLAGS) },
	[FIELD_ARGS] = { "fields", AS(ARGS), SAMPLE(RAW), HAS(RAW) },

	[FIELD_WAIT_START] = { "start", HAS(TIME) | SF_HAS_DURATION, AS(WAIT_START) },
	[FIELD_WAKER_PID] = { "waker_pid", IN(wait.waker.pid), HAS(WAKER), AS(SIGNED),
		.hidden = true },
	[FIELD_WAKER_TID] = { "waker_tid", IN(wait.waker.tid), HAS(WAKER), AS(SIGNED) },
	[FIELD_WAKER_COMM] = { "waker_comm", IN(wait.waker.comm), HAS(WAKER), AS(COMM) },
	[FIELD_WAKER_INTERRUPT] = { "waker_interrupt", IN(wait.waker.interrupt), HAS(WAKER),
		AS(BOOL), .mask = 1, .sparse = true, .hidden = true },
	[FIELD_WAKER_STACK_ID] = { "waker_stack_id", AT(wait.waker.stack), HAS(WAKER), AS(STACK) },

	/* Every CFE packet has the byte, though only some types use it. */
	[FIELD_VECTOR_BYTE] = { "vector", IN(v.vector) },
	[FIELD_VECTOR_NAME] = { "vector_name", IN(v.vector), HAS(VECTOR), AS(VECTOR_NAME) },
	[FIELD_VIA_BRANCH] = { "via_branch", IN(iflag.via_branch), AS(BOOL), .mask = 1 },
	[FIELD_PTWRITE_PAYLOAD] = { "payload", IN(ptwrite.payload), AS(HEX) },
	[FIELD_POWER_PAYLOAD] = { "payload", IN(power.payload), AS(HEX) },
	[FIELD_POWER_TYPE] = { "power_type", IN(power.type), AS(POWER_TYPE), .key = "type",
		.hidden = true },

	[FIELD_COUNT] = { "count", IN(gap.count), .sparse = true },
	[FIELD_REASON] = { "reason", IN(gap.reason), AS(REASON), .hidden = true },
	[FIELD_ESTIMATE] = { "estimate", IN(gap.estimate), AS(BOOL), .mask = 1, .sparse = true },
	[FIELD_DETAIL] = { "detail", AT(gap.detail), AS(NAME) },
	[FIELD_FILTERED] = { "filtered", IN(tally.filtered) },
	[FIELD_FILTERED_DURATION] = { "duration", IN(tally.duration), .sparse = true },
	[FIELD_THREAD_START] = { "start", IN(thread.start) },
	[FIELD_RUNNING] = { "running", IN(thread.running) },
	[FIELD_THREAD_RUNNABLE] = { "runnable", IN(thread.runnable) },
	[FIELD_BLOCKED] = { "blocked", IN(thread.blocked) },
	[FIELD_WAITS] = { "waits", IN(thread.waits) },
};

#define LIST(...) { sizeof((u8[]){ __VA_ARGS__ }), { __VA_ARGS__ } }

/* The keys of "script --json" that any kind may have: who, then after the frame, what. */
static const struct sf_field_list sf_json_task = LIST(
	FIELD_TIME, FIELD_CPU, FIELD_PID, FIELD_TID, FIELD_COMM, FIELD_PROCESS, FIELD_UID,
	FIELD_GID, FIELD_CGROUP_PATH, FIELD_IP);
static const struct sf_field_list sf_json_values = LIST(
	FIELD_MODE, FIELD_PERIOD, FIELD_ADDR, FIELD_PHYS_ADDR, FIELD_WEIGHT, FIELD_WEIGHT2,
	FIELD_WEIGHT3, FIELD_DATA_SRC, FIELD_CODE_PGSZ, FIELD_DATA_PGSZ, FIELD_TXN, FIELD_ID,
	FIELD_CGROUP);
/* These go into the object "waker", without that prefix. */
static const struct sf_field_list sf_json_waker = LIST(
	FIELD_WAKER_PID, FIELD_WAKER_TID, FIELD_WAKER_COMM, FIELD_WAKER_INTERRUPT);
/* What a record has from the span that holds it, and from a probe. */
static const struct sf_field_list sf_in_span = LIST(FIELD_SPAN, FIELD_SPAN_DURATION);
static const struct sf_field_list sf_of_probe = LIST(
	FIELD_ARG0, FIELD_ARG1, FIELD_ARG2, FIELD_ARG3, FIELD_ARG4, FIELD_ARG5, FIELD_RETVAL);

/* The last columns of script's text, and the numbers that the formatter prints after the frame. */
static const struct sf_field_list sf_script_last = LIST(
	FIELD_PHYS_ADDR, FIELD_DATA_PGSZ, FIELD_CODE_PGSZ);
static const struct sf_field_list sf_formatter_values = LIST(
	FIELD_IP, FIELD_ADDR, FIELD_PHYS_ADDR, FIELD_WEIGHT, FIELD_TXN, FIELD_CODE_PGSZ,
	FIELD_DATA_PGSZ);

#define TASK	FIELD_TIME, FIELD_CPU, FIELD_PID, FIELD_TID, FIELD_COMM
#define PLACE	TASK, FIELD_IP, FIELD_FRAME_ID, FIELD_STACK_ID
#define OWNER	FIELD_PROCESS, FIELD_UID, FIELD_GID, FIELD_CGROUP_PATH
#define PARTS	FIELD_OP, FIELD_LVL, FIELD_REMOTE, FIELD_SNOOP, FIELD_DTLB, FIELD_LOCK, FIELD_BLK, \
		FIELD_HOPS
#define TIMES	FIELD_THREAD_START, FIELD_RUNNING, FIELD_THREAD_RUNNABLE, FIELD_BLOCKED, \
		FIELD_WAITS
#define ARGS	FIELD_ARG0, FIELD_ARG1, FIELD_ARG2, FIELD_ARG3, FIELD_ARG4, FIELD_ARG5
#define IN_SPAN	FIELD_SPAN, FIELD_SPAN_DURATION
#define SAMPLES	.table = "samples", .columns = LIST(PLACE, OWNER, FIELD_FLAGS, FIELD_LETTERS, \
		FIELD_KIND, FIELD_MODE, FIELD_PERIOD, FIELD_ADDR, FIELD_PHYS_ADDR, \
		FIELD_TARGET_ID, FIELD_MAPPING, FIELD_DATA_SYM, FIELD_CODE_PGSZ, FIELD_DATA_PGSZ, \
		FIELD_TXN, FIELD_WEIGHT, FIELD_WEIGHT2, FIELD_WEIGHT3, FIELD_DATA_SRC, PARTS, \
		FIELD_ARGS, IN_SPAN, ARGS)

static const struct sf_kind_info sf_kind_table[SF_KINDS] = {
	[SF_KIND_SAMPLE] = { "sample", .id = 1, .data = true, SAMPLES,
		.fixed = LIST(FIELD_ADDR, FIELD_PERIOD, FIELD_WEIGHT, FIELD_PHYS_ADDR,
			FIELD_DATA_SRC, PARTS, FIELD_WEIGHT2, FIELD_WEIGHT3) },
	[SF_KIND_OFFCPU] = { "offcpu", .id = 2, .data = true, .table = "offcpu",
		.fixed = LIST(FIELD_DURATION, FIELD_RUNNABLE, FIELD_WAKER_PID, FIELD_WAKER_TID,
			FIELD_WAKER_INTERRUPT, FIELD_STATE, FIELD_CUT),
		.json = LIST(FIELD_WAIT_START, FIELD_DURATION, FIELD_RUNNABLE, FIELD_STATE,
			FIELD_CUT),
		.columns = LIST(PLACE, OWNER, FIELD_WAIT_START, FIELD_DURATION, FIELD_RUNNABLE,
			FIELD_STATE, FIELD_CUT, FIELD_WAKER_PID, FIELD_WAKER_TID, FIELD_WAKER_COMM,
			FIELD_WAKER_INTERRUPT, FIELD_WAKER_STACK_ID, IN_SPAN) },
	[SF_KIND_TRACE] = { "trace", .id = 3, .data = true, .table = "trace_events",
		.json = LIST(FIELD_INSTANCE),
		.columns = LIST(TASK, FIELD_ARGS, IN_SPAN, FIELD_INSTANCE) },
	[SF_KIND_EVT] = { "evt", .id = 4, .data = true, .table = "pt_evt",
		.fixed = LIST(FIELD_EVT_TYPE, FIELD_VECTOR),
		.json = LIST(FIELD_EVT_TYPE, FIELD_VECTOR_BYTE, FIELD_VECTOR_NAME),
		.columns = LIST(PLACE, FIELD_FLAGS, FIELD_LETTERS, FIELD_EVT_TYPE, FIELD_VECTOR,
			FIELD_VECTOR_NAME) },
	[SF_KIND_IFLAG] = { "iflag", .id = 5, .data = true, .table = "pt_iflag",
		.fixed = LIST(FIELD_IFLAG, FIELD_VIA_BRANCH),
		.json = LIST(FIELD_IFLAG, FIELD_VIA_BRANCH),
		.columns = LIST(PLACE, FIELD_FLAGS, FIELD_LETTERS, FIELD_IFLAG, FIELD_VIA_BRANCH) },
	[SF_KIND_BRANCH] = { "branch", .id = 6, .data = true, SAMPLES, .fixed = LIST(FIELD_ADDR) },
	[SF_KIND_PTWRITE] = { "ptwrite", .id = 7, .data = true, .table = "pt_ptwrite",
		.fixed = LIST(FIELD_PTWRITE_PAYLOAD),
		.json = LIST(FIELD_PTWRITE_PAYLOAD),
		.columns = LIST(PLACE, FIELD_FLAGS, FIELD_LETTERS, FIELD_PTWRITE_PAYLOAD) },
	[SF_KIND_POWER] = { "power", .id = 8, .data = true, .table = "pt_power",
		.fixed = LIST(FIELD_POWER_PAYLOAD, FIELD_POWER_TYPE),
		.json = LIST(FIELD_POWER_TYPE, FIELD_POWER_PAYLOAD),
		.columns = LIST(TASK, FIELD_POWER_TYPE, FIELD_POWER_PAYLOAD, FIELD_ARGS) },
	[SF_KIND_GAP] = { "gap", .id = 9, .table = "gaps",
		.fixed = LIST(FIELD_COUNT, FIELD_REASON, FIELD_ESTIMATE),
		.json = LIST(FIELD_REASON, FIELD_COUNT, FIELD_ESTIMATE, FIELD_DETAIL),
		.columns = LIST(TASK, FIELD_REASON, FIELD_COUNT, FIELD_ESTIMATE, FIELD_DETAIL) },
	[SF_KIND_TALLY] = { "tally", .id = 10,
		.fixed = LIST(FIELD_FILTERED, FIELD_FILTERED_DURATION) },
	[SF_KIND_THREAD] = { "thread", .id = 11, .table = "thread_times", .fixed = LIST(TIMES),
		.columns = LIST(TASK, TIMES) },
	[SF_KIND_SPAN] = { "span", .id = 12, .data = true, .table = "spans", .schema = 2,
		.fixed = LIST(FIELD_DURATION, ARGS, FIELD_RETVAL, FIELD_CUT),
		.json = LIST(FIELD_WAIT_START, FIELD_DURATION, FIELD_CUT, FIELD_RETVAL),
		.columns = LIST(TASK, OWNER, FIELD_WAIT_START, FIELD_DURATION, FIELD_CUT, ARGS,
			FIELD_RETVAL) },
	[SF_KIND_HISTOGRAM] = { "histogram", .id = 13 },
};
/* clang-format on */

#undef AT
#undef IN
#undef HAS
#undef AS
#undef SAMPLE
#undef FROM
#undef FILTER
#undef MEM
#undef ARG
#undef ARGS
#undef IN_SPAN
#undef LIST
#undef TASK
#undef PLACE
#undef OWNER
#undef PARTS
#undef TIMES
#undef SAMPLES

#endif
