// SPDX-License-Identifier: LGPL-2.1
#include "files/spool/decode.h"

#include <event-parse.h>

#include "buckets.h"
#include "data-src.h"
#include "symbols/side-band.h"

/* perf's numbers for a live thread's registers, which are listed here in that order. */
#if defined(__aarch64__)
#define LIVE_THREAD_REGS_MASK (0xfULL << 29)
#define LIVE_THREAD_REGS(from)                                 \
	{                                                      \
		(from)->fp, (from)->lr, (from)->sp, (from)->ip \
	}
#else
#define LIVE_THREAD_REGS_MASK (0x7ULL << 6)
#define LIVE_THREAD_REGS(from)                     \
	{                                          \
		(from)->fp, (from)->sp, (from)->ip \
	}
#endif

/*
 * Unpacking the C library's lines would take longer than a short recording did. But inlined calls
 * come with the lines, and a filter on a stack must see those however long the recording was.
 */
static bool may_hurry(const struct sf_session *session)
{
	sf_vec_for_each(event, &session->events)
		if ((*event)->fields & SF_HAS_STACK)
			return false;
	return true;
}

static u64 sharer_key(u32 ring, u16 tracepoint)
{
	return (u64)ring << 16 | tracepoint;
}

static void index_sharers(struct sf_decoder *decoder)
{
	sf_vec_for_each(event, &decoder->source->session.events) {
		const struct sf_layout *layout = &decoder->manifest.layouts.at[(*event)->index];

		if (layout->shares_ring && (*event)->tracepoint)
			sf_map_add(&decoder->sharers,
				   sharer_key(layout->ring, (*event)->tracepoint->id), *event);
	}
}

int sf_decoder_open(struct sf_decoder *decoder, struct sf_source *source,
		    const struct sf_out *manifest, struct sf_machine_options options,
		    struct sf_error *err)
{
	int ret;

	decoder->source = source;
	decoder->manifest.live = options.held;
	ret = sf_manifest_decode(&decoder->manifest, manifest, &source->session, err);
	if (ret)
		return ret;
	index_sharers(decoder);
	options.hurry &= may_hurry(&source->session);
	options.this_boot = decoder->manifest.this_boot;
	options.own_frames = true;
	source->machine = sf_machine_new(&source->session, &options);
	decoder->scratch = sf_perf_scratch_new();
	return 0;
}

void sf_decoder_release(struct sf_decoder *decoder)
{
	sf_perf_scratch_free(decoder->scratch);
	sf_map_release(&decoder->sharers, NULL);
	sf_manifest_release(&decoder->manifest);
	if (decoder->source) {
		sf_machine_free(decoder->source->machine);
		sf_session_release(&decoder->source->session);
	}
}

bool sf_decoder_knows(const struct sf_decoder *decoder, const struct sf_feed *feed)
{
	return feed->source != SF_SOURCE_AUX &&
	       feed->source < (int)decoder->manifest.layouts.count && feed->cpu < SF_MAX_CPUS &&
	       feed->cpu >= SF_NO_CPU;
}

u64 sf_decoder_time(const struct sf_decoder *decoder, const struct sf_feed *feed,
		    const struct perf_event_header *record)
{
	struct sf_perf_record view = sf_perf_view(record);

	if (sf_record_is_timed(record)) {
		sf_cursor_bytes(&view.body, offsetof(struct sf_note, time) - sizeof(*record));
		return sf_cursor_u64(&view.body);
	}
	if (feed->source < 0 || !decoder->manifest.layouts.at[feed->source].attr.sample_id_all)
		return 0;
	return sf_perf_time(&decoder->manifest.layouts.at[feed->source].attr, &view);
}

u64 sf_decoder_rank(const struct sf_decoder *decoder, const struct sf_feed *feed)
{
	bool side_band =
		feed->source >= 0 && decoder->manifest.layouts.at[feed->source].is_side_band;

	return (side_band ? 0 : 1 + (u64)(u32)feed->source) * (SF_MAX_CPUS + 1) + feed->cpu + 1;
}

bool sf_decoder_has_user_stack(const struct sf_decoder *decoder, const struct sf_feed *feed,
			       const struct perf_event_header *record)
{
	const struct sf_layout *layout =
		feed->source < 0 ? NULL : &decoder->manifest.layouts.at[feed->source];

	if (!layout || layout->is_side_band || record->type != PERF_RECORD_SAMPLE)
		return false;
	if (layout->path == SF_PATH_PASS)
		return layout->attr.sample_stack_user && !sf_is_message(record);
	return layout->attr.sample_stack_user || layout->copies_stack;
}

/* Puts the words that a program sent back where it took them from. */
static void unpack_values(struct sf_cursor *cur, u32 words, struct sf_values *v)
{
	u64 has = v->has;

	for (; words; words &= words - 1)
		if ((size_t)__builtin_ctz(words) < SF_VALUE_WORDS)
			sf_cursor_copy(cur, (u64 *)v + __builtin_ctz(words), sizeof(u64));
	v->has |= has;
}

static void set_task(struct sf_values *v, const struct sf_bpf_task *task)
{
	v->pid = task->pid;
	v->tid = task->tid;
	memcpy(v->comm, task->comm, sizeof(v->comm));
	v->comm[sizeof(v->comm) - 1] = '\0';
}

static struct sf_raw_stack join_stack(struct sf_decoder *decoder, const struct sf_bpf_stack *stack)
{
	u32 kernel = sf_min(stack->nr_kernel, SF_BPF_FRAMES),
	    user = sf_min(stack->nr_user, SF_BPF_FRAMES);
	u64 *at = decoder->ips;

	*at++ = PERF_CONTEXT_KERNEL;
	at = mempcpy(at, stack->kernel, kernel * sizeof(u64));
	if (user) {
		*at++ = PERF_CONTEXT_USER;
		at = mempcpy(at, stack->user, user * sizeof(u64));
	}
	return (struct sf_raw_stack){
		.ips = decoder->ips,
		.nr_ips = at - decoder->ips,
		.max_ips = sf_max(kernel, user) == SF_BPF_FRAMES ? kernel + user : 0,
	};
}

static void set_wait(struct sf_record *record, const struct sf_wait_event *from)
{
	struct sf_values *v = &record->v;
	struct sf_wait *wait = &record->wait;

	record->kind = SF_KIND_OFFCPU;
	v->has = SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM | SF_HAS_DURATION |
		 SF_HAS_RUNNABLE | SF_HAS_STATE | SF_HAS_UID |
		 (record->event->fields & SF_HAS_CGROUP);
	set_task(v, &from->task);
	v->duration = from->duration;
	v->runnable = from->runnable;
	v->state = from->state;
	v->uid = from->uid;
	v->gid = from->gid;
	v->cgroup = from->cgroup;
	v->cut = (from->cut_start ? SF_CUT_START : 0) | (from->cut_end ? SF_CUT_END : 0);
	*wait = (struct sf_wait){ 0 };
	if (from->woken_by != SF_WAKER_NONE)
		v->has |= SF_HAS_WAKER;
	if (from->woken_by == SF_WAKER_TASK || from->woken_by == SF_WAKER_COPIED) {
		wait->waker.pid = from->waker.pid;
		wait->waker.tid = from->waker.tid;
		memcpy(wait->waker.comm, from->waker.comm, SF_COMM_LEN - 1);
	} else if (from->woken_by == SF_WAKER_INTERRUPT) {
		wait->waker.interrupt = true;
		memcpy(wait->waker.comm, SF_INTERRUPT, sizeof(SF_INTERRUPT));
	}
}

static void set_thread(struct sf_record *record, const struct sf_thread_event *from)
{
	u64 life = from->running + from->runnable + from->blocked;

	record->kind = SF_KIND_THREAD;
	record->v.has = SF_HAS_TIME | SF_HAS_TID | SF_HAS_CPU | SF_HAS_COMM;
	set_task(&record->v, &from->task);
	record->raw_stack = (struct sf_raw_stack){ 0 };
	record->stack = (struct sf_stack){ 0 };
	record->thread = (struct sf_thread_time){
		record->v.time - sf_min(life, record->v.time),
		from->running,
		from->runnable,
		from->blocked,
		from->waits,
	};
}

static void keep_copy(struct sf_feed *feed, struct sf_cursor *cur)
{
	size_t len = sf_cursor_left(cur);

	feed->copy.count = 0;
	if (len)
		sf_vec_assign(&feed->copy, sf_cursor_bytes(cur, len), len);
}

/* It is missing only if a recording was recovered from between the two records. */
static void use_copy(struct sf_feed *feed, struct sf_copy_room *room, struct sf_raw_stack *stack)
{
	struct sf_cursor cur = sf_cursor_over(feed->copy.at, feed->copy.count, 0, false);

	if (feed->copy.count)
		sf_copy_read(&cur, feed->copy.at, room, stack);
	else
		stack->truncated = SF_TRUNCATED_UNREADABLE;
	feed->copy.count = 0;
}

static void read_waker_stack(struct sf_decoder *decoder, struct sf_feed *feed, enum sf_waker waker,
			     struct sf_cursor *cur, struct sf_raw_stack *to)
{
	struct sf_bpf_stack stack;

	sf_cursor_copy(cur, &stack, sizeof(stack));
	if (waker == SF_WAKER_NONE || decoder->is_ahead)
		return;
	*to = join_stack(decoder, &stack);
	if (waker == SF_WAKER_COPIED)
		use_copy(feed, &decoder->waker_room, to);
	else if (waker == SF_WAKER_TASK && !stack.nr_user &&
		 decoder->manifest.layouts.at[feed->source].attr.exclude_callchain_user)
		to->truncated = SF_TRUNCATED_UNREADABLE;
}

static void read_offcpu(struct sf_decoder *decoder, struct sf_feed *feed, struct sf_cursor *cur,
			struct sf_record *record)
{
	const struct sf_layout *layout = &decoder->manifest.layouts.at[feed->source];
	struct sf_cursor peek = *cur;
	struct sf_thread_event times;
	struct sf_wait_event wait;

	if (sf_cursor_u32(&peek) == SF_TAG_THREAD) {
		sf_cursor_copy(cur, &times, sizeof(times));
		set_thread(record, &times);
		return;
	}
	sf_cursor_copy(cur, &wait, sizeof(wait));
	set_wait(record, &wait);
	if (layout->waker_stack)
		read_waker_stack(decoder, feed, wait.woken_by, cur, &record->wait.waker.raw_stack);
	if (layout->copies_stack)
		sf_copy_read(cur, decoder->piece, &decoder->room, &record->raw_stack);
}

/* Returns whether @record is no wait, but the stack of the next one's waker. */
static bool take_waker(struct sf_decoder *decoder, struct sf_feed *feed,
		       const struct sf_record *record)
{
	struct sf_cursor cur = sf_cursor_over(record->raw, record->raw_size, 0, false);

	if (sf_cursor_u32(&cur) != SF_TAG_WAKER)
		return false;
	if (!decoder->is_ahead)
		keep_copy(feed, &cur);
	return true;
}

/* The ring's time is a moment later than the program's, and records must be in its order. */
static void end_span_at(struct sf_record *record, u64 time)
{
	record->kind = SF_KIND_SPAN;
	record->v.duration += time - record->v.time;
	record->v.time = time;
}

/* The raw part of @record is no data of its event, but what a program sent. */
static int read_message(struct sf_decoder *decoder, struct sf_feed *feed, struct sf_record *record,
			struct sf_error *err)
{
	const struct sf_layout *layout = &decoder->manifest.layouts.at[feed->source];
	struct sf_cursor cur = sf_cursor_over(record->raw, record->raw_size, 0, false);
	struct sf_values *v = &record->v;

	v->has &= ~SF_HAS_RAW;
	record->raw = NULL;
	record->raw_size = 0;
	if (layout->path == SF_PATH_OFFCPU) {
		read_offcpu(decoder, feed, &cur, record);
	} else {
		u64 time = v->time;

		sf_cursor_u32(&cur);
		unpack_values(&cur, layout->words, v);
		v->has &= record->event->fields & ~SF_HAS_SPAN;
		if (layout->path == SF_PATH_SPAN)
			end_span_at(record, time);
		if (v->has & SF_HAS_DATA_SRC)
			v->mem = sf_mem_decode(v->data_src);
		if (layout->copies_stack)
			sf_copy_read(&cur, decoder->piece, &decoder->room, &record->raw_stack);
	}
	return sf_cursor_check(&cur, "a BPF program's message", err);
}

static void keep_message(struct sf_feed *feed, const struct sf_layout *layout,
			 struct sf_perf_record *view)
{
	struct sf_values v = { 0 };

	sf_cursor_bytes(&view->body, sizeof(struct sf_note) - sizeof(struct perf_event_header) +
					     2 * sizeof(u32));
	unpack_values(&view->body, layout->words, &v);
	feed->has_uid = v.has & SF_HAS_UID;
	feed->uid = v.uid;
	feed->gid = v.gid;
	if (layout->copies_stack)
		keep_copy(feed, &view->body);
}

static struct sf_event *event_of(const struct sf_decoder *decoder, u32 ring,
				 const struct sf_perf_record *sample)
{
	const struct sf_layout *layout = &decoder->manifest.layouts.at[ring];
	struct sf_event *sharer = NULL;

	if (layout->shares_ring)
		sharer = sf_map_get(&decoder->sharers,
				    sharer_key(ring, sf_perf_tracepoint_id(&layout->attr, sample)));
	return sharer ?: decoder->source->session.events.at[ring];
}

static int take_sample(struct sf_decoder *decoder, struct sf_feed *feed,
		       struct sf_perf_record *view, struct sf_sink *sink, struct sf_error *err)
{
	struct sf_event *event = event_of(decoder, feed->source, view);
	const struct sf_layout *layout = &decoder->manifest.layouts.at[event->index];
	struct sf_record *record = &decoder->record;
	int ret = sf_perf_parse_sample(&layout->attr, event, view, decoder->scratch, record, err);

	if (ret || (layout->path == SF_PATH_OFFCPU && take_waker(decoder, feed, record)))
		return ret;
	if (record->raw_stack.user && !sf_copy_read_dump(decoder->piece, &record->raw_stack))
		return sf_fail(err, -EBADMSG, "a sample's stack is damaged");
	if (sf_path_sends(layout->path))
		ret = read_message(decoder, feed, record, err);
	else if (layout->copies_stack)
		use_copy(feed, &decoder->room, &record->raw_stack);
	if (ret)
		return ret;
	record->raw_stack.unwound = decoder->unwound;
	record->v.cpu = feed->cpu;
	record->v.has |= SF_HAS_CPU;
	if (feed->has_uid || layout->fixed_uid) {
		record->v.uid = feed->has_uid ? feed->uid : layout->uid;
		record->v.gid = feed->has_uid ? feed->gid : layout->gid;
		record->v.has |= SF_HAS_UID;
		feed->has_uid = false;
	}
	return sink->record(sink, record, err);
}

static int pass_gap(struct sf_record record, struct sf_gap gap, struct sf_sink *sink,
		    struct sf_error *err)
{
	record.kind = SF_KIND_GAP;
	record.gap = gap;
	return gap.count ? sink->record(sink, &record, err) : 0;
}

static int take_counts(struct sf_decoder *decoder, struct sf_cursor *cur, struct sf_record *record,
		       struct sf_sink *sink, struct sf_error *err)
{
	const struct sf_name *skipped =
		sf_session_str(&decoder->source->session, "skipped by the kernel");
	struct sf_drops change;
	int ret = 0;

	sf_cursor_copy(cur, &change, sizeof(change));
	if (!decoder->foresees && !decoder->is_ahead) {
		record->event->total.enabled += change.enabled;
		record->event->total.off_pmu += change.off_pmu;
	}
	if (change.filtered || change.filtered_duration) {
		record->kind = SF_KIND_TALLY;
		record->tally = (struct sf_tally){ change.filtered, change.filtered_duration };
		ret = sink->record(sink, record, err);
	}
	if (!ret)
		ret = pass_gap(*record, (struct sf_gap){ SF_GAP_LOST, change.lost }, sink, err);
	if (!ret)
		ret = pass_gap(*record,
			       (struct sf_gap){ SF_GAP_LOST, change.estimated, true, skipped },
			       sink, err);
	if (!ret)
		ret = pass_gap(*record, (struct sf_gap){ SF_GAP_THROTTLED, change.throttled }, sink,
			       err);
	return ret;
}

static int take_ftrace(struct sf_decoder *decoder, struct sf_cursor *cur, u32 tid,
		       struct sf_record *record, struct sf_sink *sink, struct sf_error *err)
{
	u64 size = sf_cursor_u64(cur);

	record->kind = SF_KIND_TRACE;
	record->raw = sf_cursor_bytes(cur, size);
	record->raw_size = size;
	record->v.tid = tid;
	record->v.pid = sf_machine_pid_of(decoder->source->machine, tid);
	record->v.has |= SF_HAS_TID | SF_HAS_RAW;
	if (!record->raw || record->event->kind != SF_KIND_TRACE)
		return sf_fail(err, -EBADMSG, "an ftrace record is damaged");
	return sink->record(sink, record, err);
}

static int take_live_thread(struct sf_decoder *decoder, struct sf_cursor *cur,
			    struct sf_record *record, struct sf_sink *sink, struct sf_error *err)
{
	struct sf_raw_stack *stack = &record->raw_stack;
	struct sf_live_thread live;
	int ret = 0;

	sf_cursor_copy(cur, &live, sizeof(live));
	record->v.time = live.time;
	if (live.wait.state) {
		const u64 regs[ARRAY_SIZE(decoder->regs)] = LIVE_THREAD_REGS(&live);

		set_wait(record, &live.wait);
		live.stack.nr_user = 0;
		if (record->event->fields & SF_HAS_STACK)
			*stack = join_stack(decoder, &live.stack);
		if (stack->ips && live.ip) {
			stack->regs = memcpy(decoder->regs, regs, sizeof(regs));
			stack->regs_abi = PERF_SAMPLE_REGS_ABI_64;
			stack->regs_mask = LIVE_THREAD_REGS_MASK;
			stack->user_size = sf_cursor_left(cur);
			stack->user = sf_cursor_bytes(cur, stack->user_size);
		}
		ret = sink->record(sink, record, err);
	}
	set_thread(record, &live.times);
	return ret ?: sink->record(sink, record, err);
}

static int take_span(struct sf_cursor *cur, struct sf_record *record, struct sf_sink *sink,
		     struct sf_error *err)
{
	sf_cursor_copy(cur, &record->v, sizeof(record->v));
	record->kind = SF_KIND_SPAN;
	record->v.has &= record->event->fields;
	if (cur->overrun || record->event->kind != SF_KIND_SPAN)
		return sf_fail(err, -EBADMSG, "a span is damaged");
	return sink->record(sink, record, err);
}

static int take_histogram(struct sf_cursor *cur, struct sf_record *record, struct sf_sink *sink,
			  struct sf_error *err)
{
	struct sf_bucket buckets[SF_BUCKETS];
	u32 count = 0;

	for (; sf_cursor_left(cur) && count < SF_BUCKETS; count++) {
		sf_cursor_copy(cur, &buckets[count], sizeof(*buckets));
		if (cur->overrun || buckets[count].number >= SF_BUCKETS)
			return sf_fail(err, -EBADMSG, "a histogram is damaged");
	}
	record->kind = SF_KIND_HISTOGRAM;
	record->v.has = SF_HAS_TIME;
	record->histogram = (struct sf_histogram){ buckets, count };
	return sink->record(sink, record, err);
}

static int take_note(struct sf_decoder *decoder, struct sf_cursor cur, struct sf_sink *sink,
		     struct sf_error *err)
{
	struct sf_source *source = decoder->source;
	struct sf_record record = { .v.has = SF_HAS_TIME | SF_HAS_CPU };
	struct sf_note note;

	sf_cursor_copy(&cur, &note, sizeof(note));
	if (cur.overrun || note.event >= decoder->manifest.layouts.count)
		return sf_fail(err, -EBADMSG, "a record of the recorder's own is damaged");
	record.event = source->session.events.at[note.event];
	record.v.time = note.time;
	record.v.cpu = note.cpu;
	switch (note.header.type) {
	case SF_NOTE_COUNTS:
		return take_counts(decoder, &cur, &record, sink, err);
	case SF_NOTE_FTRACE:
		return take_ftrace(decoder, &cur, note.tid, &record, sink, err);
	case SF_NOTE_LIVE_THREAD:
		return take_live_thread(decoder, &cur, &record, sink, err);
	case SF_NOTE_OPEN_SPAN:
		return decoder->foresees ? take_span(&cur, &record, sink, err) : 0;
	case SF_NOTE_CUT_SPAN:
		return take_span(&cur, &record, sink, err);
	case SF_NOTE_HISTOGRAM:
		return take_histogram(&cur, &record, sink, err);
	case SF_NOTE_CMDLINE:
		sf_machine_cmdline(source->machine, note.pid, sf_cursor_string(&cur));
		return 0;
	case SF_NOTE_ROOT:
		if (!decoder->manifest.live)
			return 0;
		sf_machine_root(source->machine, note.pid, sf_cursor_string(&cur));
		sf_machine_inner_pid(source->machine, note.pid, note.tid);
		return 0;
	default:
		return sf_fail(err, -EBADMSG, "a record has the unknown type %u", note.header.type);
	}
}

static int take_side_band(struct sf_decoder *decoder, struct sf_perf_record *view, u64 time,
			  struct sf_error *err)
{
	struct sf_source *source = decoder->source;

	sf_machine_wall_time(source->machine, decoder->manifest.wall_offset +
						      sf_max(time, source->session.origin.start));
	return sf_perf_side_band(view, source->machine, err);
}

int sf_decoder_take(struct sf_decoder *decoder, struct sf_feed *feed,
		    const struct perf_event_header *record, struct sf_sink *sink,
		    struct sf_error *err)
{
	struct sf_perf_record view = sf_perf_view(record);
	const struct sf_layout *layout;

	if (feed->source < 0)
		return take_note(decoder, sf_cursor_over(record, record->size, 0, false), sink,
				 err);
	layout = &decoder->manifest.layouts.at[feed->source];
	if (layout->is_side_band)
		return take_side_band(decoder, &view, sf_decoder_time(decoder, feed, record), err);
	/* LOST and THROTTLE records are already in the notes of counts. */
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	if (layout->path != SF_PATH_PASS || !sf_is_message(record))
		return take_sample(decoder, feed, &view, sink, err);
	keep_message(feed, layout, &view);
	return 0;
}
