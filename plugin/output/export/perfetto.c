// SPDX-License-Identifier: LGPL-2.1
/*
 * A timeline in the Trace Event Format, which is Perfetto's JSON input. A thread's own track has
 * its waits and spans as slices, and the rest as instants. Samples of time become a flame chart on
 * a track beside it, and every other period adds to a counter.
 */
#include <event-parse.h>

#include "filter/show.h"
#include "model/fields.h"
#include "output/aggregate/chains.h"
#include "output/aggregate/table.h"
#include "output/export/export.h"
#include "output/export/file.h"
#include "print/print.h"

/*
 * Pids and tids stay below PID_MAX_LIMIT, 2^22. The bits above hold a bank number, which gives each
 * input and each flame chart tracks of its own. Viewers keep 31 bits.
 */
#define ID_BITS	     22
#define ID_MASK	     ((1U << ID_BITS) - 1)
#define MAX_BANKS    (1U << (31 - ID_BITS))
#define COUNTER_STEP NSEC_PER_MSEC

/* A record's arguments, beside a tracepoint's own fields. */
static const char *const argument_names[] = {
	"cpu",	    "state",  "duration",      "runnable", "ip",   "addr", "weight", "mem_lvl",
	"evt_type", "vector", "iflag",	       "arg0",	   "arg1", "arg2", "arg3",   "arg4",
	"arg5",	    "retval", "span_duration",
};

struct event_state {
	u32 chart_bank; /* 0 for an event that is no flame chart */
	SF_VEC(struct sf_field) arguments;
};

/* A thread's own track, its flame chart of one event, or a process's counter of one event. */
struct track {
	const struct sf_event *event; /* NULL for a thread's own */
	u32 pid;
	u32 tid;
	char comm[SF_COMM_LEN + 1];
	char process[SF_COMM_LEN + 1];
	u64 end;		     /* of the last sample */
	const struct sf_chain *open; /* the slices that have not ended */
	u64 sum;		     /* of the counter */
	u64 shown;		     /* when it was last written */
};

struct timeline {
	struct sf_exporter exporter;
	struct sf_export_file target;
	const struct sf_export_options *options;
	struct sf_json json;
	u32 banks;
	/* The state of the current input. */
	struct sf_sink sink;
	struct sf_session *session;
	const char *path;
	u32 bank;
	u64 untimed;
	struct sf_chains chains;
	SF_VEC(struct event_state) events;
	struct sf_map threads;
	struct sf_map counters;
	struct sf_out text;
};

static u32 in_bank(u32 id, u32 bank)
{
	return (id & ID_MASK) | bank << ID_BITS;
}

static int new_bank(struct timeline *timeline, u32 *bank, struct sf_error *err)
{
	if (timeline->banks == MAX_BANKS)
		return sf_fail(err, -E2BIG,
			       "a timeline has room for %u inputs and clock events; export fewer",
			       MAX_BANKS);
	*bank = timeline->banks++;
	return 0;
}

/* The format counts in microseconds. */
static void put_time(struct sf_json *json, const char *key, u64 ns)
{
	sf_out_printf(sf_json_value(json, key), "%llu.%03llu", ns / NSEC_PER_USEC,
		      ns % NSEC_PER_USEC);
}

/* Empties timeline->text into a member of the open object. */
static void put_text(struct timeline *timeline, const char *key)
{
	sf_json_text(&timeline->json, key, timeline->text.data, timeline->text.len);
	timeline->text.len = 0;
}

static void add_text(struct timeline *timeline, const char *text)
{
	sf_out_text(&timeline->text, text, strlen(text));
}

/* Leaves the object open. Without @track, the event belongs to the input as a whole. */
static struct sf_json *open_event(struct timeline *timeline, const char *phase,
				  const struct track *track, u64 time)
{
	struct sf_json *json = &timeline->json;

	sf_json_newline(json);
	sf_json_begin(json, NULL, '{');
	sf_json_word(json, "ph", phase);
	sf_json_u64(json, "pid", track ? track->pid : in_bank(0, timeline->bank));
	sf_json_u64(json, "tid", track ? track->tid : in_bank(0, timeline->bank));
	put_time(json, "ts", time);
	return json;
}

/* Closes "args", and the event whose last member it is. */
static void close_args(struct sf_json *json)
{
	sf_json_end(json, '}');
	sf_json_end(json, '}');
}

static void put_category(struct timeline *timeline, const struct sf_event *event)
{
	add_text(timeline, event->name);
	put_text(timeline, "cat");
}

static struct track *find_track(struct timeline *timeline, struct sf_map *tracks,
				const struct sf_record *record, u64 key, u32 tid)
{
	struct track *track = sf_map_get(tracks, key);

	if (!track) {
		track = sf_new(struct track);
		track->pid = in_bank(sf_record_has(record, SF_HAS_TID) ? record->v.pid : 0,
				     timeline->bank);
		track->tid = tid;
		sf_map_add(tracks, key, track);
	}
	return track;
}

static struct track *thread_track(struct timeline *timeline, const struct sf_record *record,
				  u32 bank)
{
	u32 tid = in_bank(sf_record_has(record, SF_HAS_TID) ? record->v.tid : 0, bank);
	struct track *track = find_track(timeline, &timeline->threads, record,
					 (u64)record->v.pid << 32 | tid, tid);

	if (sf_record_has(record, SF_HAS_COMM))
		memcpy(track->comm, record->v.comm, SF_COMM_LEN);
	if (sf_record_has(record, SF_HAS_PROCESS))
		memcpy(track->process, record->v.process, SF_COMM_LEN);
	return track;
}

/* A flame chart's rows, from the outermost. Even a sample without an address has one. */
static u32 chart_depth(const struct sf_chain *chain)
{
	return chain ? sf_max(chain->depth + chain->truncated, 1) : 0;
}

static const struct sf_frame *chart_frame(const struct timeline *timeline,
					  const struct sf_chain *chain, u32 row)
{
	u32 level = chart_depth(chain) - 1 - row;

	return level < chain->depth ? sf_chain_frame(&timeline->chains, chain, level) : NULL;
}

/* Writes a "B" or an "E" event. Some readers pair them by name, so both have it. */
static void put_edge(struct timeline *timeline, const char *phase, const struct track *track,
		     u32 row, u64 time)
{
	const struct sf_frame *frame = chart_frame(timeline, track->open, row);
	struct sf_json *json = open_event(timeline, phase, track, time);

	if (frame)
		sf_frame_label(&timeline->text, frame);
	else
		add_text(timeline, track->open->truncated ? SF_TRUNCATED : SF_UNKNOWN);
	put_text(timeline, "name");
	put_category(timeline, track->event);
	sf_json_end(json, '}');
}

static void end_slices(struct timeline *timeline, const struct track *track, u32 keep)
{
	for (u32 row = chart_depth(track->open); row > keep; row--)
		put_edge(timeline, "E", track, row - 1, track->end);
}

/*
 * Each sample fills exactly its period, so a function's slices add up to its time. Samples jitter;
 * one that comes within half a period of the last one's end is moved up against it.
 */
static void add_to_chart(struct timeline *timeline, const struct sf_record *record, u32 bank)
{
	const struct sf_chain *chain = sf_chains_add(&timeline->chains, record);
	struct track *track = thread_track(timeline, record, bank);
	u64 period = sf_record_weight(record);
	u64 start = record->v.time - sf_min(period, record->v.time);
	bool joined = track->open && start <= track->end + period / 2;
	u32 row = 0, most = joined ? sf_min(chart_depth(chain), chart_depth(track->open)) : 0;

	while (row < most &&
	       chart_frame(timeline, chain, row) == chart_frame(timeline, track->open, row))
		row++;
	end_slices(timeline, track, row);
	if (joined)
		start = track->end;
	track->event = record->event;
	track->open = chain;
	for (; row < chart_depth(chain); row++)
		put_edge(timeline, "B", track, row, start);
	track->end = start + period;
}

static void show_counter(struct timeline *timeline, struct track *track)
{
	struct sf_json *json = open_event(timeline, "C", track, track->end);

	add_text(timeline, track->event->name);
	put_text(timeline, "name");
	put_category(timeline, track->event);
	sf_json_begin(json, "args", '{');
	sf_json_key(json, track->event->unit);
	sf_json_u64(json, NULL, track->sum);
	close_args(json);
	track->shown = track->end;
}

static void add_to_counter(struct timeline *timeline, const struct sf_record *record)
{
	u32 pid = sf_record_has(record, SF_HAS_TID) ? record->v.pid : 0;
	struct track *track =
		find_track(timeline, &timeline->counters, record,
			   (u64)record->event->index << 32 | pid, in_bank(pid, timeline->bank));

	track->event = record->event;
	if (track->sum && record->v.time >= track->shown + COUNTER_STEP)
		show_counter(timeline, track);
	track->sum += sf_record_weight(record);
	track->end = record->v.time;
}

static void put_argument(struct timeline *timeline, const struct sf_field *field,
			 const struct sf_record *record)
{
	char key[128];
	size_t len;
	u64 value;

	if (sf_field_is_text(field)) {
		const char *chars = sf_field_chars(field, record, &len);

		if (!chars)
			return;
		sf_out_text(&timeline->text, chars, len);
	} else if (sf_field_key(field, timeline->session, record, &value)) {
		sf_field_print(&timeline->text, field, timeline->session, value);
	} else {
		return;
	}
	snprintf(key, sizeof(key), "%s%s", field->arg ? "fields." : "", field->name);
	sf_json_key(&timeline->json, key);
	put_text(timeline, NULL);
}

static void put_stack(struct timeline *timeline, const char *key, const struct sf_stack *stack)
{
	for (u32 level = 0; level < stack->depth; level++) {
		sf_out_str(&timeline->text, level ? "\n" : "");
		sf_frame_label(&timeline->text, stack->frames[level]);
	}
	sf_out_str(&timeline->text, stack->truncated ? "\n" SF_TRUNCATED : "");
	if (timeline->text.len)
		put_text(timeline, key);
}

static void put_wait(struct timeline *timeline, const struct sf_record *record)
{
	const struct sf_wait *wait = &record->wait;
	unsigned int cut = record->v.cut & (SF_CUT_START | SF_CUT_END);

	if (cut)
		sf_json_word(&timeline->json, "cut", sf_cut_name(cut));
	if (!sf_record_has(record, SF_HAS_WAKER))
		return;
	if (wait->waker.interrupt) {
		add_text(timeline, SF_INTERRUPT);
	} else {
		sf_print_comm(&timeline->text, wait->waker.comm);
		sf_out_printf(&timeline->text, " %u/%u", wait->waker.pid, wait->waker.tid);
	}
	put_text(timeline, "waker");
	put_stack(timeline, "waker_stack", &wait->waker.stack);
}

static void add_to_thread(struct timeline *timeline, const struct sf_record *record,
			  const struct event_state *state)
{
	struct track *track = thread_track(timeline, record, timeline->bank);
	const struct sf_frame *frame = sf_record_frame(record);
	bool wait = record->kind == SF_KIND_OFFCPU, slice = wait || record->kind == SF_KIND_SPAN;
	u64 weight = sf_record_weight(record), length = slice ? sf_min(weight, record->v.time) : 0;
	struct sf_json *json =
		open_event(timeline, slice ? "X" : "I", track, record->v.time - length);

	if (slice)
		put_time(json, "dur", length);
	else
		sf_json_word(json, "s", "t");
	if (frame && (wait || record->kind == SF_KIND_SAMPLE) && !record->event->tracepoint)
		sf_frame_label(&timeline->text, frame);
	else
		add_text(timeline, record->event->name);
	put_text(timeline, "name");
	put_category(timeline, record->event);
	sf_json_begin(json, "args", '{');
	sf_json_u64(json, "period", weight);
	sf_json_str(json, "unit", record->event->unit);
	sf_vec_for_each(field, &state->arguments)
		put_argument(timeline, field, record);
	if (sf_record_has(record, SF_HAS_STACK))
		put_stack(timeline, "stack", &record->stack);
	if (slice)
		put_wait(timeline, record);
	close_args(json);
}

/* A global instant event, since the missing records belong to no known thread. */
static void add_gap(struct timeline *timeline, const struct sf_record *record)
{
	struct sf_json *json = open_event(timeline, "I", NULL, record->v.time);

	put_category(timeline, record->event);
	sf_json_word(json, "s", "g");
	sf_json_word(json, "name", sf_gap_reason_name(record->gap.reason));
	sf_json_begin(json, "args", '{');
	if (record->gap.count)
		sf_json_u64(json, "count", record->gap.count);
	close_args(json);
}

static int add_event(struct timeline *timeline, const struct sf_event *event, struct sf_error *err)
{
	struct event_state *state = sf_vec_add(&timeline->events);
	struct tep_format_field *arg = event->tracepoint ? event->tracepoint->format.fields : NULL;
	struct sf_field field;

	if (event->kind == SF_KIND_SAMPLE && !strcmp(event->unit, "ns"))
		return new_bank(timeline, &state->chart_bank, err);
	for (size_t i = 0; i < ARRAY_SIZE(argument_names); i++)
		*sf_vec_add(&state->arguments) = *sf_field_find(argument_names[i]);
	for (; arg; arg = arg->next) {
		sf_cleanup(free) char *name = sf_format("args.%s", arg->name);

		if (!sf_field_lookup(event, name, &field))
			*sf_vec_add(&state->arguments) = field;
	}
	return 0;
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);
	const struct event_state *state;

	while (sf_unlikely(timeline->events.count <= record->event->index)) {
		int ret = add_event(timeline, timeline->session->events.at[timeline->events.count],
				    err);

		if (ret)
			return ret;
	}
	state = &timeline->events.at[record->event->index];
	if (!sf_record_has(record, SF_HAS_TIME)) {
		timeline->untimed += sf_kind_is_data(record->kind);
	} else if (record->kind == SF_KIND_GAP) {
		add_gap(timeline, record);
	} else if (record->kind == SF_KIND_SAMPLE && state->chart_bank) {
		add_to_chart(timeline, record, state->chart_bank);
	} else if (sf_kind_is_data(record->kind)) {
		add_to_thread(timeline, record, state);
		if (record->kind == SF_KIND_SAMPLE)
			add_to_counter(timeline, record);
	}
	return 0;
}

/* Writes the metadata event @what, and empties timeline->text into the name that it gives. */
static void put_name(struct timeline *timeline, const struct track *track, const char *what)
{
	struct sf_json *json = open_event(timeline, "M", track, 0);

	sf_json_word(json, "cat", "__metadata");
	sf_json_word(json, "name", what);
	sf_json_begin(json, "args", '{');
	put_text(timeline, "name");
	close_args(json);
}

static void end_thread(struct timeline *timeline, struct track *track)
{
	end_slices(timeline, track, 0);
	add_text(timeline, track->comm[0] ? track->comm : SF_UNKNOWN);
	if (track->event || timeline->bank)
		sf_out_printf(&timeline->text, " %u", track->tid & ID_MASK);
	if (track->event) {
		add_text(timeline, ": ");
		add_text(timeline, track->event->name);
		add_text(timeline, " (ns)");
	}
	put_name(timeline, track, "thread_name");
	if (!track->process[0] && timeline->options->nr_inputs == 1)
		return;
	add_text(timeline, track->process);
	if (timeline->options->nr_inputs > 1) {
		sf_out_printf(&timeline->text, " %u in ", track->pid & ID_MASK);
		add_text(timeline, timeline->path);
	}
	put_name(timeline, track, "process_name");
}

/* The event's counts and filter, as a global instant event at the start of the recording. */
static void put_counts(struct timeline *timeline, const struct sf_event *event)
{
	sf_cleanup(free) char *counts = sf_counts_text(&event->total, event->kind);
	struct sf_json *json = open_event(timeline, "I", NULL, timeline->session->origin.start);

	add_text(timeline, event->name);
	sf_out_printf(&timeline->text, ": %s%s", counts,
		      timeline->session->origin.cut ? "; " SF_CUT_OFF : "");
	put_text(timeline, "name");
	sf_json_word(json, "cat", "counts");
	sf_json_word(json, "s", "g");
	sf_json_begin(json, "args", '{');
	sf_json_str(json, "unit", event->unit);
	add_text(timeline, event->filter ? event->filter : "none");
	put_text(timeline, "filter");
	close_args(json);
}

static int end_input(struct sf_sink *sink, struct sf_error *err)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);

	sf_map_for_each(slot, &timeline->threads)
		end_thread(timeline, slot->value);
	sf_map_for_each(slot, &timeline->counters)
		show_counter(timeline, slot->value);
	sf_vec_for_each(event, &timeline->session->events)
		if (sf_kind_is_data((*event)->kind))
			put_counts(timeline, *event);
	if (timeline->untimed)
		sf_warn("%llu records of %s have no time, so no place on a timeline; record with -T",
			timeline->untimed, timeline->path);
	return 0;
}

static void forget_input(struct sf_sink *sink)
{
	struct timeline *timeline = container_of(sink, struct timeline, sink);

	sf_vec_for_each(state, &timeline->events)
		free(state->arguments.at);
	timeline->events.count = timeline->untimed = 0;
	sf_map_release(&timeline->threads, free);
	sf_map_release(&timeline->counters, free);
	sf_chains_release(&timeline->chains);
}

static int begin(struct sf_exporter *exporter, struct sf_session *session, const char *path,
		 struct sf_sink **sink, struct sf_error *err)
{
	struct timeline *timeline = container_of(exporter, struct timeline, exporter);
	bool inlined = timeline->options->inlined;
	int ret = new_bank(timeline, &timeline->bank, err);

	if (ret)
		return ret;
	timeline->session = session;
	timeline->path = path;
	timeline->chains = (struct sf_chains){
		.store = session,
		.grain = inlined ? SF_GRAIN_INLINE : SF_GRAIN_FUNCTION,
	};
	timeline->sink = (struct sf_sink){
		.wants = SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK |
			 (inlined ? SF_HAS_SRCLINE : 0),
		.record = take_record,
		.finish = end_input,
		.destroy = forget_input,
	};
	*sink = &timeline->sink;
	return 0;
}

static int finish(struct sf_exporter *exporter, struct sf_error *err)
{
	struct timeline *timeline = container_of(exporter, struct timeline, exporter);

	sf_out_char(&timeline->target.out, '\n');
	sf_json_end(&timeline->json, ']');
	sf_json_end(&timeline->json, '}');
	sf_out_char(&timeline->target.out, '\n');
	return sf_export_file_commit(&timeline->target, err);
}

static void destroy(struct sf_exporter *exporter)
{
	struct timeline *timeline = container_of(exporter, struct timeline, exporter);

	sf_export_file_release(&timeline->target);
	sf_out_release(&timeline->text);
	free(timeline->events.at);
	free(timeline);
}

int sf_export_perfetto(const struct sf_export_options *options, struct sf_exporter **exporter,
		       struct sf_error *err)
{
	struct timeline *timeline = sf_new(struct timeline);
	int ret = sf_export_file_open(&timeline->target, options->target, false, err);

	timeline->exporter = (struct sf_exporter){
		.keeps_damaged = true,
		.begin = begin,
		.finish = finish,
		.destroy = destroy,
	};
	timeline->options = options;
	sf_out_init(&timeline->text, SF_OUT_MEMORY);
	sf_out_reserve(&timeline->text, 1);
	timeline->json.out = &timeline->target.out;
	sf_json_begin(&timeline->json, NULL, '{');
	sf_json_begin(&timeline->json, "traceEvents", '[');
	*exporter = &timeline->exporter;
	return ret;
}
