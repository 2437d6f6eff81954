// SPDX-License-Identifier: LGPL-2.1
/* Merges the streams by time, and follows which task each CPU runs. */
#include "pt/pt.h"

#include "base/heap.h"
#include "pt/flow.h"

#define UNKNOWN	    ((u32)-1)
#define END_OF_TIME (~0ULL)
#define GAP_EVENT   "intel_pt"

enum phase {
	IDLE, /* it has used up its data */
	FETCH,
	APPROACH,
	TAKE,
};

struct stream {
	enum phase phase;
	u32 index;
	u64 due; /* the time of its next phase */
	u64 step_time;
	bool repeating; /* a snapshot is going over what an earlier one held */
	u32 tid;	/* whose buffers these are, or UNKNOWN */
	struct sf_pt_binder binder;
	struct sf_pt_flow flow;
};

struct task {
	bool known;
	u32 pid;
	u32 tid;
};

struct loss {
	struct sf_pt_emitter place;
	const char *cause;
};

struct sf_pt {
	struct sf_machine *machine;
	struct sf_pt_config config;
	struct sf_pt_output output;
	struct sf_pt_code *code;
	struct sf_map streams;	     /* by index */
	struct sf_heap heap;	     /* those not idle, by when they are due */
	SF_VEC(struct task) running; /* by CPU */
	SF_VEC(struct loss) losses;  /* that the kernel has reported since the last run */
	u64 reached;		     /* everything before this time has been passed on */
};

static void wake(struct sf_pt *pt, struct stream *stream)
{
	if (stream->phase != IDLE)
		return;
	stream->phase = FETCH;
	stream->due = 0;
	sf_heap_push(&pt->heap, stream->due, stream->index, stream);
}

static void find_task(struct sf_pt *pt, struct stream *stream)
{
	struct sf_pt_emitter *emitter = &stream->flow.emitter;

	if (pt->config.per_cpu && pt->config.timed && emitter->cpu < pt->running.count &&
	    pt->running.at[emitter->cpu].known) {
		emitter->pid = pt->running.at[emitter->cpu].pid;
		emitter->tid = pt->running.at[emitter->cpu].tid;
	} else if (stream->tid != UNKNOWN) {
		emitter->pid = sf_machine_pid_of(pt->machine, stream->tid);
		emitter->tid = stream->tid;
	}
}

static int fetch(struct sf_pt *pt, struct stream *stream, bool final, struct sf_error *err)
{
	const struct sf_pt_step *step = &stream->binder.step;
	struct sf_pt_emitter *emitter = &stream->flow.emitter;
	int ret = sf_pt_next_step(&stream->binder, final, err);
	u64 time;

	if (ret <= 0) {
		stream->phase = IDLE;
		if (final)
			sf_pt_flow_flush(&stream->flow);
		return ret;
	}
	sf_machine_expect(pt->machine, emitter->pid, step->has_from ? step->from : step->to);
	time = pt->config.timed && step->tsc ? sf_pt_nanoseconds(&pt->config, step->tsc) : 0;
	if (sf_unlikely(pt->config.snapshot && pt->config.timed)) {
		emitter->muted = stream->repeating && time <= emitter->time;
		stream->repeating = emitter->muted || step->kind == SF_STEP_GAP;
	}
	emitter->time = sf_max(emitter->time, sf_min(pt->reached, time));
	stream->step_time = sf_max(time, emitter->time);
	stream->phase = stream->flow.located ? APPROACH : TAKE;
	stream->due = stream->flow.located ? emitter->time : stream->step_time;
	return 0;
}

/* Does all that @stream has to do up to and at the time @until. */
static int advance(struct sf_pt *pt, struct stream *stream, u64 until, bool final,
		   struct sf_error *err)
{
	int ret = 0;

	find_task(pt, stream);
	while (!ret && stream->phase != IDLE && stream->due <= until) {
		if (stream->phase == APPROACH) {
			sf_pt_flow_approach(&stream->flow, &stream->binder.step);
			stream->phase = TAKE;
			stream->due = stream->step_time;
			continue;
		}
		if (stream->phase == TAKE) {
			stream->flow.emitter.time = stream->step_time;
			sf_pt_flow_take(&stream->flow, &stream->binder.step);
		}
		ret = pt->output.ret ?: fetch(pt, stream, final, err);
	}
	return ret ?: pt->output.ret;
}

int sf_pt_run(struct sf_pt *pt, u64 time, struct sf_sink *sink, struct sf_error *err)
{
	bool final = time == END_OF_TIME;
	u64 until = final || !pt->config.timed ? END_OF_TIME : time - 1;
	int ret = 0;

	pt->output.sink = sink;
	pt->output.err = err;
	sf_vec_for_each(loss, &pt->losses)
		sf_pt_emit_gap(&loss->place, SF_GAP_LOST, loss->cause);
	pt->losses.count = 0;
	if (final)
		sf_map_for_each(slot, &pt->streams)
			wake(pt, slot->value);
	while (!ret && pt->heap.count && (time || !pt->config.timed) &&
	       pt->heap.at[0].time <= until) {
		const struct sf_heap_entry *second = sf_heap_child(&pt->heap, 0);
		struct stream *stream = pt->heap.at[0].stream;

		ret = advance(pt, stream, second ? sf_min(until, second->time) : until, final, err);
		if (stream->phase == IDLE)
			sf_heap_pop(&pt->heap);
		else
			sf_heap_advance(&pt->heap, stream->due);
	}
	if (!final)
		pt->reached = sf_max(pt->reached, time);
	if (final && !ret && pt->output.hidden_gaps)
		sf_warn("the Intel PT trace has gaps (%llu); add e to --itrace to see them",
			pt->output.hidden_gaps);
	return ret ?: pt->output.ret;
}

static struct stream *add_stream(struct sf_pt *pt, const struct sf_pt_buffer *buffer)
{
	struct stream *stream = sf_new(struct stream);

	stream->index = buffer->stream;
	/* The tid of a per-CPU buffer is the first traced task's, not that of the one that ran. */
	stream->tid = pt->config.per_cpu && pt->config.switches ? UNKNOWN : buffer->tid;
	sf_pt_binder_init(&stream->binder, &pt->config, pt->output.itrace.quick > 1);
	stream->flow = (struct sf_pt_flow){
		.emitter = { &pt->output, .cpu = buffer->cpu, .pid = UNKNOWN, .tid = UNKNOWN },
		.code = pt->code,
		.state = stream->binder.next,
	};
	sf_map_add(&pt->streams, stream->index, stream);
	return stream;
}

void sf_pt_add_buffer(struct sf_pt *pt, const struct sf_pt_buffer *buffer)
{
	struct stream *stream = sf_map_get(&pt->streams, buffer->stream) ?: add_stream(pt, buffer);

	sf_pt_input_add(&stream->binder.input, buffer);
	/*
	 * Without timestamps, a thread is decoded at its exit, when all its code has been mapped.
	 */
	if (pt->config.timed)
		wake(pt, stream);
}

static void set_running(struct sf_pt *pt, u32 cpu, u32 pid, u32 tid)
{
	if (cpu >= SF_MAX_CPUS)
		return;
	while (pt->running.count <= cpu)
		sf_vec_add(&pt->running);
	pt->running.at[cpu] = (struct task){ true, pid, tid };
}

static void wake_thread(struct sf_pt *pt, u32 tid)
{
	sf_map_for_each(slot, &pt->streams)
		if (((struct stream *)slot->value)->tid == tid)
			wake(pt, slot->value);
}

static void add_loss(struct sf_pt *pt, u64 flags, u32 pid, u32 tid, u32 cpu)
{
	if (flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
		*sf_vec_add(&pt->losses) = (struct loss){
			{ &pt->output, pt->reached, pt->config.per_cpu ? cpu : UNKNOWN, pid, tid },
			flags & PERF_AUX_FLAG_TRUNCATED ?
				"the AUX ring was full" :
				"the CPU does not trace while it hosts virtual machines",
		};
}

void sf_pt_side_band(struct sf_pt *pt, const struct sf_perf_record *raw, u32 pid, u32 tid, u32 cpu)
{
	struct sf_cursor body = raw->body;
	bool out = raw->misc & PERF_RECORD_MISC_SWITCH_OUT;

	body.pos = 0;
	if (raw->type == PERF_RECORD_ITRACE_START ||
	    (raw->type == PERF_RECORD_SWITCH_CPU_WIDE && out)) {
		pid = sf_cursor_u32(&body);
		set_running(pt, cpu, pid, sf_cursor_u32(&body));
	} else if ((raw->type == PERF_RECORD_SWITCH || raw->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
		   !out) {
		set_running(pt, cpu, pid, tid);
	} else if (raw->type == PERF_RECORD_EXIT && !pt->config.timed) {
		wake_thread(pt, tid);
	} else if (raw->type == PERF_RECORD_AUX) {
		sf_cursor_bytes(&body, 2 * sizeof(u64)); /* its offset and size */
		add_loss(pt, sf_cursor_u64(&body), pid, tid, cpu);
	}
}

/* The source may have an event for the trace itself, by the name that the user gave it. */
static struct sf_event *gap_event(struct sf_session *session)
{
	sf_vec_for_each(event, &session->events)
		if (!strncmp((*event)->name, GAP_EVENT, strlen(GAP_EVENT)))
			return *event;
	return sf_session_add_event(session, GAP_EVENT, SF_KIND_GAP);
}

static void adapt_period(struct sf_itrace *itrace, const struct sf_pt_config *config)
{
	if (!config->timed)
		itrace->unit = SF_ITRACE_INSTRUCTIONS;
	else if (itrace->unit == SF_ITRACE_TICKS)
		itrace->period = sf_pt_nanoseconds(config, itrace->period) - config->time_zero;
}

static void say_what_is_missing(const struct sf_itrace *itrace, const struct sf_pt_config *config)
{
	bool wants_flow = itrace->branches || itrace->instructions;

	if (itrace->events && !config->events)
		sf_warn("this trace has no evt or iflag records; to get them, record intel_pt/event/");
	if (wants_flow && !config->branches)
		sf_warn("this trace has no branches: it was recorded with branch=0");
	else if (wants_flow && !config->tnt)
		sf_warn("TNT was disabled (notnt), so no code can be walked: branches and instructions come from TIP and FUP packets alone");
}

int sf_pt_new(struct sf_source *source, const struct perf_event_attr *attr, struct sf_cursor *info,
	      const char *letters, struct sf_pt **result, struct sf_error *err)
{
	struct sf_pt_config config;
	struct sf_itrace itrace;
	struct sf_pt *pt;
	int ret = sf_pt_config_read(&config, attr, info, err);

	if (!ret && letters)
		ret = sf_itrace_parse(&itrace, letters, err);
	if (ret)
		return ret;
	if (!letters)
		sf_itrace_default(&itrace, &config);
	config.timed &= !itrace.timeless;
	adapt_period(&itrace, &config);
	say_what_is_missing(&itrace, &config);

	pt = sf_new(struct sf_pt);
	pt->machine = source->machine;
	pt->config = config;
	pt->output = (struct sf_pt_output){ &source->session, itrace, config.timed };
	pt->output.gaps = gap_event(&source->session);
	sf_pt_output_add_events(&pt->output);
	if (config.branches && config.tnt && !itrace.quick &&
	    (itrace.branches || itrace.instructions || itrace.events))
		pt->code = sf_pt_code_new(source->machine);
	*result = pt;
	return 0;
}

static void free_stream(void *object)
{
	struct stream *stream = object;

	sf_pt_input_release(&stream->binder.input);
	free(stream);
}

void sf_pt_free(struct sf_pt *pt)
{
	if (!pt)
		return;
	sf_map_release(&pt->streams, free_stream);
	sf_pt_code_free(pt->code);
	free(pt->heap.at);
	free(pt->running.at);
	free(pt->losses.at);
	free(pt);
}
