// SPDX-License-Identifier: LGPL-2.1
/*
 * usage: tool-forge FILE
 *
 * Writes the trace.dat that standard input describes: keys and values, each ended by a zero byte.
 * forge.py speaks this. A key is a filter field or one of those in take().
 */
#include "base/file.h"
#include "files/tracedat/tracedat.h"
#include "model/fields.h"

static struct sf_session session;
static struct sf_sink *sink;
static struct sf_error err;
static struct sf_record record;
static struct sf_frame frame;
static SF_VEC(const struct sf_frame *) frames;

static void check(int ret)
{
	if (ret)
		exit(sf_error_report(&err));
}

static struct sf_event *newest_event(void)
{
	return session.events.at[session.events.count - 1];
}

static void add_frame(const char *sym)
{
	frame.sym = *sym ? sf_session_str(&session, sym) : NULL;
	frame.kernel = frame.dso && frame.dso->text[0] == '[';
	*sf_vec_add(&frames) = sf_session_frame(&session, &frame);
	frame = (struct sf_frame){ 0 };
}

static void put(void)
{
	if (frames.count) {
		record.frame = frames.at[0];
		for (size_t i = 1;
		     record.kind == SF_KIND_OFFCPU && record.frame->kernel && i < frames.count; i++)
			record.frame = frames.at[i];
		record.stack.frames = frames.at;
		record.stack.depth = frames.count;
		record.v.ip = record.frame->ip;
		record.v.has |= SF_HAS_IP | SF_HAS_FRAME | SF_HAS_STACK;
	}
	check(sink->record(sink, &record, &err));
	record = (struct sf_record){ 0 };
	frames.count = 0;
}

static void set_field(const struct sf_field *field, const char *text, u64 number)
{
	void *member = (char *)&record.v + field->offset;

	record.v.has |= field->needs;
	if (field->type == SF_TYPE_COMM)
		memcpy(member, text, strnlen(text, SF_COMM_LEN - 1));
	else if (field->type == SF_TYPE_STATE)
		record.v.state = *text;
	else if (field->size == sizeof(u64))
		*(u64 *)member = number;
	else
		*(u32 *)member = number;
}

static bool take_number(const char *key, u64 number)
{
	const struct {
		const char *key;
		enum sf_kind kind;
		u64 *member;
	} members[] = {
		{ "lost", SF_KIND_GAP, &record.gap.count },
		{ "filtered", SF_KIND_TALLY, &record.tally.filtered },
		{ "filtered_duration", SF_KIND_TALLY, &record.tally.duration },
		{ "thread_start", SF_KIND_THREAD, &record.thread.start },
		{ "thread_running", SF_KIND_THREAD, &record.thread.running },
		{ "thread_runnable", SF_KIND_THREAD, &record.thread.runnable },
		{ "thread_blocked", SF_KIND_THREAD, &record.thread.blocked },
		{ "thread_waits", SF_KIND_THREAD, &record.thread.waits },
	};

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		if (!strcmp(key, members[i].key)) {
			record.kind = members[i].kind;
			*members[i].member = number;
			return true;
		}
	}
	return false;
}

static void take(const char *key, const char *text)
{
	u64 number = strtoull(text, NULL, 10);

	if (!strcmp(key, "samples") || !strcmp(key, "waits")) {
		sf_session_add_event(&session, text, *key == 's' ? SF_KIND_SAMPLE : SF_KIND_OFFCPU);
	} else if (!strcmp(key, "unit")) {
		newest_event()->unit = text;
	} else if (!strcmp(key, "filter")) {
		newest_event()->filter = sf_strdup(text);
	} else if (!strcmp(key, "has")) {
		newest_event()->fields |=
			!strcmp(text, "waker") ? SF_HAS_WAKER : sf_field_find(text)->needs;
	} else if (!strcmp(key, "event")) {
		record.event = session.events.at[number];
		record.kind = record.event->kind;
	} else if (!strcmp(key, "frame_dso")) {
		frame.dso = sf_session_str(&session, text);
	} else if (!strcmp(key, "frame_ip")) {
		frame.ip = number;
	} else if (!strcmp(key, "frame")) {
		add_frame(text);
	} else if (!strcmp(key, "truncated")) {
		record.stack.truncated = number;
	} else if (!strcmp(key, "cut")) {
		record.v.cut = number;
	} else if (!strcmp(key, "waker")) {
		record.v.has |= SF_HAS_WAKER;
		memcpy(record.wait.waker.comm, text, strnlen(text, SF_COMM_LEN - 1));
	} else if (!strcmp(key, "waker_tid")) {
		record.wait.waker.pid = record.wait.waker.tid = number;
	} else if (!strcmp(key, "interrupt")) {
		record.wait.waker.interrupt = number;
	} else if (!take_number(key, number)) {
		set_field(sf_field_find(key), text, number);
	}
}

int main(int argc, char **argv)
{
	sf_cleanup(sf_outfile_release) struct sf_outfile file = { 0 };
	char *input;
	size_t len;

	if (argc != 2 || sf_read_file("/dev/stdin", SIZE_MAX, &input, &len))
		return 2;
	session.origin = (struct sf_origin){ .clock = "mono", .nr_cpus = 1, .long_size = 8 };
	check(sf_outfile_prepare(&file, argv[1], &err));
	sink = sf_tracedat_create(&file, &session);
	for (const char *key = input, *text; key < input + len; key = text + strlen(text) + 1) {
		text = key + strlen(key) + 1;
		if (!strcmp(key, "put"))
			put();
		else
			take(key, text);
	}
	check(sink->finish(sink, &err));
	sf_sink_free(sink);
	sf_session_release(&session);
	free(frames.at);
	free(input);
	return 0;
}
