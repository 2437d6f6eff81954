// SPDX-License-Identifier: LGPL-2.1
/*
 * tool-random FILE SEED COUNT ORDER LONG_SIZE [-q]   writes random records; ORDER is little or big
 * tool-random FILE                                   reads them
 *
 * Both print every member of every record, in words that owe nothing to the product's printers.
 */
#include "buckets.h"
#include "data-src.h"
#include "specimen.h"

#define FRAMES	  300
#define MAX_DEPTH 200
#define CPUS	  5

static const char *const texts[] = {
	"main",
	"a b",
	" ",
	"",
	"new\nline",
	"\033[31m",
	"\377\376",
	"%s%n%ps",
	"$start",
	"back\\slash",
	"no\302\240break",
	"\\x41",
	"\"quoted\"",
	"k,1,2",
	"é→",
	"tab\t[x]",
};

static struct sf_session session;
static const struct sf_frame *frames[FRAMES];
static u64 state;

static u64 any(void)
{
	state += 0x9e3779b97f4a7c15ULL;
	return sf_hash_mix(sf_hash_mix(0, state), state >> 29);
}

static u32 below(u32 limit)
{
	return any() % limit;
}

/* Of any length, and often 0, which must stay apart from an absent value. */
static u64 number(void)
{
	return below(4) ? any() >> below(64) : 0;
}

static const char *text(void)
{
	return texts[below(ARRAY_SIZE(texts))];
}

static const struct sf_name *name(void)
{
	return below(4) ? sf_session_str(&session, text()) : NULL;
}

static void show_text(const char *key, const char *bytes, size_t len)
{
	printf(" %s=", key);
	for (size_t i = 0; bytes && i < len; i++) {
		putchar_unlocked("0123456789abcdef"[(u8)bytes[i] >> 4]);
		putchar_unlocked("0123456789abcdef"[bytes[i] & 15]);
	}
	printf(bytes ? "." : "none");
}

static void show_string(const char *key, const char *string)
{
	show_text(key, string, string ? strlen(string) : 0);
}

static void show_name(const char *key, const struct sf_name *shown)
{
	show_string(key, shown ? shown->text : NULL);
}

static void show_frame(const char *key, const struct sf_frame *frame)
{
	if (!frame)
		return;
	printf(" %s=%d,%llx,%llx,%u", key, frame->kernel, frame->ip, frame->offset, frame->line);
	show_name("sym", frame->sym);
	show_name("dso", frame->dso);
	show_name("file", frame->file);
	for (u32 i = 0; i < frame->nr_inlines; i++) {
		show_name("inline", frame->inlines[i].sym);
		show_name("in", frame->inlines[i].file);
		printf(":%u", frame->inlines[i].line);
	}
}

static void show_stack(const struct sf_stack *stack)
{
	printf(" truncated=%d", stack->truncated);
	for (u32 i = 0; i < stack->depth; i++)
		show_frame("from", stack->frames[i]);
}

/* clang-format off */
#define NUMBERS(X) \
	X(ip, IP) X(addr, ADDR) X(phys_addr, PHYS_ADDR) X(period, PERIOD) X(id, ID) X(txn, TXN) \
	X(weight, WEIGHT) X(weight2, WEIGHTS) X(weight3, WEIGHTS) X(data_src, DATA_SRC) \
	X(code_pgsz, CODE_PGSZ) X(data_pgsz, DATA_PGSZ) X(cgroup, CGROUP) X(pid, TID) X(tid, TID) \
	X(uid, UID) X(gid, UID) X(duration, DURATION) X(runnable, RUNNABLE) X(state, STATE) \
	X(evt_type, EVT_TYPE) X(vector, VECTOR) X(iflag, IFLAG) X(args[0], ARG(0)) \
	X(args[1], ARG(1)) X(args[2], ARG(2)) X(args[3], ARG(3)) X(args[4], ARG(4)) \
	X(args[5], ARG(5)) X(retval, RETVAL)
/* clang-format on */

static void show_number(const char *key, bool present, u64 value)
{
	if (present)
		printf(" %s=%llu", key, value);
}

static void show_values(const struct sf_values *v)
{
#define SHOW(member, bit) show_number(#member, v->has &SF_HAS_##bit, v->member);
	SHOW(time, TIME)
	SHOW(cpu, CPU)
	SHOW(mode, MODE)
	NUMBERS(SHOW)
	if (v->has & SF_HAS_DATA_SRC)
		show_text("mem", (const char *)&v->mem, sizeof(v->mem));
	if (v->has & SF_HAS_COMM)
		show_text("comm", v->comm, SF_COMM_LEN);
	if (v->has & SF_HAS_PROCESS)
		show_text("process", v->process, SF_COMM_LEN);
}

static void show_own(const struct sf_record *r)
{
	if (r->kind == SF_KIND_OFFCPU || r->kind == SF_KIND_SPAN)
		printf(" cut=%d", r->v.cut);
	for (u32 i = 0; r->kind == SF_KIND_HISTOGRAM && i < r->histogram.count; i++)
		printf(" bucket=%llu,%llu", r->histogram.buckets[i].number,
		       r->histogram.buckets[i].count);
	if (r->v.has & SF_HAS_WAKER) {
		printf(" waker=%u,%u,%d", r->wait.waker.pid, r->wait.waker.tid,
		       r->wait.waker.interrupt);
		show_text("waker_comm", r->wait.waker.comm, SF_COMM_LEN);
		show_stack(&r->wait.waker.stack);
	}
	for (u32 i = 0; r->kind == SF_KIND_EVT && i < r->evt.nr_evds; i++)
		printf(" evd=%u,%llx", r->evt.evds[i].type, r->evt.evds[i].payload);
	if (r->kind == SF_KIND_IFLAG)
		printf(" via=%d", r->iflag.via_branch);
	if (r->kind == SF_KIND_PTWRITE)
		printf(" payload=%llx", r->ptwrite.payload);
	if (r->kind == SF_KIND_POWER)
		printf(" power=%d,%llx", r->power.type, r->power.payload);
	if (r->kind == SF_KIND_GAP) {
		printf(" gap=%d,%llu,%d", r->gap.reason, r->gap.count, r->gap.estimate);
		show_name("detail", r->gap.detail);
	}
	if (r->kind == SF_KIND_TALLY)
		printf(" tally=%llu,%llu", r->tally.filtered, r->tally.duration);
	if (r->kind == SF_KIND_THREAD)
		printf(" thread=%llu,%llu,%llu,%llu,%llu", r->thread.start, r->thread.running,
		       r->thread.runnable, r->thread.blocked, r->thread.waits);
}

static void show_raw(const struct sf_record *r)
{
	const struct tep_event *tracepoint = r->event->tracepoint;
	size_t skip = tracepoint ? 2 : 0;

	/* A tracepoint's number may change, as long as it is still its format's. */
	if (tracepoint)
		printf(" typed=%d",
		       (int)tep_read_number(tracepoint->tep, r->raw, 2) == tracepoint->id);
	show_text("raw", (const char *)r->raw + skip, r->raw_size - skip);
}

static int show_record(struct sf_sink *sink, struct sf_record *r, struct sf_error *err)
{
	printf("record kind=%d event=%u has=%llx flags=%x", r->kind, r->event->index, r->v.has,
	       r->flags);
	show_values(&r->v);
	show_frame("frame", r->frame);
	show_frame("target", r->target);
	show_name("mapping", r->mapping);
	show_name("data_sym", r->data_sym);
	show_name("cgroup_path", r->cgroup_path);
	show_name("span", r->span);
	show_number("span_duration", r->v.has & SF_HAS_SPAN, r->span_duration);
	show_stack(&r->stack);
	if (r->v.has & SF_HAS_RAW)
		show_raw(r);
	for (u32 i = 0; i < r->nr_branches; i++)
		printf(" branch=%llx,%llx,%llx", r->branches[i].from, r->branches[i].to,
		       r->branches[i].flags);
	show_own(r);
	putchar('\n');
	return 0;
}

static void show_session(const struct sf_session *shown)
{
	const struct sf_origin *origin = &shown->origin;

	sf_vec_for_each(at, &shown->events) {
		const struct sf_event *event = *at;

		printf("event kind=%d fields=%llx raw=%d", event->kind, event->fields, event->raw);
		show_string("name", event->name);
		show_string("unit", event->unit);
		show_string("filter", event->filter);
		show_string("tracepoint", event->tracepoint ? event->tracepoint->name : NULL);
		putchar('\n');
	}
	printf("origin %u %d %d %llu %llu %llu", origin->nr_cpus, origin->big_endian,
	       origin->long_size, origin->start, origin->end, origin->window);
	show_string("hostname", origin->hostname);
	show_string("kernel", origin->kernel);
	show_string("arch", origin->arch);
	show_string("cpuid", origin->cpuid);
	show_string("cmdline", origin->cmdline);
	show_string("clock", origin->clock);
	show_text("id", (const char *)origin->id, sizeof(origin->id));
	putchar('\n');
}

static void make_frames(void)
{
	for (size_t i = 0; i < FRAMES; i++) {
		struct sf_inline inlines[3];
		struct sf_frame frame = { .kernel = below(2), .inlines = inlines };

		frame.ip = number();
		frame.offset = number();
		frame.sym = name();
		frame.dso = name();
		frame.file = name();
		frame.line = number();
		for (; frame.nr_inlines < 3 && !below(4); frame.nr_inlines++) {
			inlines[frame.nr_inlines].sym = name();
			inlines[frame.nr_inlines].file = name();
			inlines[frame.nr_inlines].line = number();
		}
		frames[i] = sf_session_frame(&session, &frame);
	}
}

static void add_event(void)
{
	/* These clash with the numbers of our own events, and with the last there is. */
	static const int ids[] = { 1, 65, 64, 65535 };
	size_t index = session.events.count, probe = index - SF_KINDS;
	sf_cleanup(free) char *probe_name = sf_format("probe%zu", probe);
	struct sf_event *event;

	if (probe < ARRAY_SIZE(ids)) {
		event = add_probe(&session, probe_name, ids[probe],
				  probe % 2 ? SF_KIND_SAMPLE : SF_KIND_TRACE);
	} else {
		event = sf_session_add_event(&session, text(), index % SF_KINDS);
		event->raw = below(2) ? SF_RAW_OPAQUE : SF_RAW_IBS_OP + below(2);
	}
	event->fields = any();
	event->unit = text();
	event->filter = below(2) ? sf_strdup(text()) : NULL;
}

static struct sf_stack make_stack(const struct sf_frame *room[MAX_DEPTH])
{
	struct sf_stack stack = { room, below(below(20) ? 5 : MAX_DEPTH) };

	stack.truncated = below(2);
	for (u32 i = 0; i < stack.depth; i++)
		room[i] = frames[below(FRAMES)];
	return stack;
}

static void make_comm(char comm[SF_COMM_LEN])
{
	snprintf(comm, SF_COMM_LEN, "%s", text());
}

static void make_values(struct sf_values *v)
{
	static u64 now = NSEC_PER_SEC;

	v->has = any() & ((2 * SF_HAS_RETVAL - 1) | SF_HAS_FRAME | SF_HAS_STACK | SF_HAS_MAPPING |
			  SF_HAS_RAW | SF_HAS_FLAGS | SF_HAS_BRANCHES | SF_HAS_SPAN | SF_HAS_PROBE);
	v->has |= below(8) ? SF_HAS_TIME | SF_HAS_CPU : 0;
	/* Some steps are too long for an event's header, and some go back. */
	now += 1 + below(below(50) ? 100000 : 1U << 31);
	v->time = now - (below(50) ? 0 : below(1000000));
	v->cpu = 2 * below(CPUS);
	v->mode = below(3);
#define MAKE(member, bit) v->member = number();
	NUMBERS(MAKE)
	v->tid %= 100;
	v->mem = sf_mem_decode(v->data_src);
	make_comm(v->comm);
	make_comm(v->process);
}

static void make_lists(struct sf_record *r)
{
	static const struct sf_frame *room[MAX_DEPTH];
	static struct sf_branch branches[32];
	static u8 raw[65000];

	if (r->v.has & SF_HAS_STACK)
		r->stack = make_stack(room);
	r->raw = raw;
	if (r->event->tracepoint) {
		r->v.has |= SF_HAS_RAW;
		r->raw_size = PROBE_SIZE + below(4);
		fill_probe(raw, r, (int)any(), "/a/path");
	} else if (r->v.has & SF_HAS_RAW) {
		r->raw_size = below(200) ? below(100) : sizeof(raw);
		for (u32 i = 0; i < r->raw_size; i++)
			raw[i] = any();
	}
	r->branches = branches;
	r->nr_branches = r->v.has & SF_HAS_BRANCHES ? below(below(20) ? 3 : 33) : 0;
	for (u32 i = 0; i < r->nr_branches; i++) {
		branches[i].from = number();
		branches[i].to = number();
		branches[i].flags = number();
	}
}

static void make_wait(struct sf_record *r)
{
	static const struct sf_frame *room[MAX_DEPTH];

	if (below(2))
		return;
	r->v.has |= SF_HAS_WAKER;
	r->wait.waker.pid = number();
	r->wait.waker.tid = number();
	r->wait.waker.interrupt = below(2);
	r->wait.waker.stack = make_stack(room);
	make_comm(r->wait.waker.comm);
}

static void make_histogram(struct sf_record *r)
{
	static struct sf_bucket buckets[SF_BUCKETS];

	r->histogram = (struct sf_histogram){ buckets, below(20) ? below(4) : SF_BUCKETS };
	for (u32 i = 0; i < r->histogram.count; i++) {
		buckets[i].number = below(SF_BUCKETS);
		buckets[i].count = number();
	}
}

static void make_own(struct sf_record *r)
{
	static struct sf_evd evds[SF_MAX_EVDS];
	u64 a = number(), b = number(), c = any();

	if ((r->kind == SF_KIND_OFFCPU || r->kind == SF_KIND_SPAN) && r->v.has & SF_HAS_DURATION)
		r->v.cut = below(4);
	if (r->kind == SF_KIND_OFFCPU)
		make_wait(r);
	else if (r->kind == SF_KIND_HISTOGRAM)
		make_histogram(r);
	else if (r->kind == SF_KIND_IFLAG)
		r->iflag.via_branch = c & 1;
	else if (r->kind == SF_KIND_PTWRITE)
		r->ptwrite.payload = a;
	else if (r->kind == SF_KIND_GAP)
		r->gap = (struct sf_gap){ c % 4, a, b & 1, name() };
	else if (r->kind == SF_KIND_TALLY)
		r->tally = (struct sf_tally){ a, b };
	else if (r->kind == SF_KIND_THREAD)
		r->thread = (struct sf_thread_time){ a, b, c, ~a, ~b };
	if (r->kind == SF_KIND_POWER) {
		r->power.type = c % (SF_POWER_PSB + 1);
		r->power.payload = a;
	}
	if (r->kind == SF_KIND_EVT) {
		r->evt.evds = evds;
		r->evt.nr_evds = c % 5 == 4 ? SF_MAX_EVDS : c % 5;
		for (u32 i = 0; i < r->evt.nr_evds; i++)
			evds[i] = (struct sf_evd){ number(), i };
	}
}

static void write_record(struct sf_sink *sink, bool quiet)
{
	struct sf_record r = { .event = session.events.at[below(session.events.count)] };

	r.kind = below(10) ? r.event->kind : SF_KIND_GAP + below(3);
	r.flags = below(1 << 15);
	make_values(&r.v);
	r.frame = r.v.has & SF_HAS_FRAME ? frames[below(FRAMES)] : NULL;
	r.target = below(4) ? NULL : frames[below(FRAMES)];
	r.cgroup_path = name();
	if (r.v.has & SF_HAS_MAPPING) {
		r.mapping = sf_session_str(&session, text());
		r.data_sym = name();
	}
	if (r.v.has & SF_HAS_SPAN) {
		r.span = sf_session_str(&session, text());
		r.span_duration = number();
	}
	make_lists(&r);
	make_own(&r);
	if (!quiet)
		show_record(NULL, &r, &error);
	check(sink->record(sink, &r, &error));
}

static void write_file(char **argv)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	struct sf_origin *origin = &session.origin;
	char **strings[] = { &origin->hostname, &origin->kernel, &origin->arch, &origin->cpuid,
			     &origin->cmdline };
	struct sf_sink *sink;

	state = strtoull(argv[2], NULL, 0);
	*origin = (struct sf_origin){
		.clock = "mono", .nr_cpus = 12, .start = 1, .window = 7, .end = ~0ULL
	};
	origin->big_endian = !strcmp(argv[4], "big");
	origin->long_size = strtoul(argv[5], NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = below(8) ? sf_strdup(text()) : NULL;
	for (size_t i = 0; i < sizeof(origin->id); i++)
		origin->id[i] = any();
	make_frames();
	check(sf_outfile_prepare(&file, argv[1], &error));
	sink = sf_tracedat_create(&file, &session);
	for (unsigned long i = 0; i < strtoul(argv[3], NULL, 0); i++) {
		if (i % 10 == 0 && session.events.count < 2 * SF_KINDS)
			add_event();
		write_record(sink, argv[6]);
	}
	add_event();
	check(sink->finish(sink, &error));
	sf_sink_free(sink);
	show_session(&session);
}

int main(int argc, char **argv)
{
	struct sf_sink sink = { .wants = ~0ULL, .record = show_record };
	struct sf_source *source;

	if (argc >= 6) {
		write_file(argv);
		return 0;
	}
	check(sf_tracedat_open(argv[1], &source, &error));
	check(source->read(source, &sink, &error));
	show_session(&source->session);
	sf_source_free(source);
	return 0;
}
