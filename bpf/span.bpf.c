// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/*
 * Opens and closes the spans of one event. The filter runs at a span's end: a kept span is sent,
 * and a dropped one only adds to a histogram.
 */
#include "buckets.h"
#include "hit.h"
#include "user-regs.h"

/* By the task's address, which an exec does not change. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct sf_thread_spans);
} threads SEC(".maps");

/* A zeroed entry to copy new ones from, since it is too large for the BPF stack. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sf_thread_spans);
} blank SEC(".maps");

/* By CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64[SF_BUCKETS]);
} histograms SEC(".maps");

static __always_inline struct sf_thread_spans *find_thread(void)
{
	__u64 key = bpf_get_current_task();

	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline struct sf_thread_spans *add_thread(void)
{
	__u64 key = bpf_get_current_task();
	__u32 first = 0;
	const void *zeros = bpf_map_lookup_elem(&blank, &first);

	if (zeros)
		bpf_map_update_elem(&threads, &key, zeros, BPF_NOEXIST);
	return find_thread();
}

static __always_inline struct sf_open_span *span_at(struct sf_thread_spans *thread, __u64 level)
{
	opaque(level);
	return &thread->open[level % SF_SPAN_DEPTH];
}

static __always_inline struct sf_open_span *innermost(struct sf_thread_spans *thread)
{
	return span_at(thread, thread->depth - 1);
}

static __always_inline struct sf_span_slot *set_depth(struct sf_thread_spans *thread, __u32 depth)
{
	struct sf_span_slot *slot = span_slot(thread->slot);

	if (slot)
		count(slot->open, (__u64)depth - thread->depth);
	thread->depth = depth;
	if (slot && config.probe.of_call)
		slot->sp = depth ? innermost(thread)->sp : 0;
	return slot;
}

/* A span that began below @sp on the stack has been left, and its end was not seen. */
static __always_inline void lose_below(struct sf_thread_spans *thread, __u64 sp,
				       struct sf_cpu_counters *counters)
{
	__u32 depth = thread->depth, left = 0;

	if (!depth || innermost(thread)->sp >= sp)
		return;
	for (__u32 level = 0; level < SF_SPAN_DEPTH && level < depth; level++)
		if (thread->open[level].sp >= sp)
			left = level + 1;
	count(counters->failed, depth - left);
	set_depth(thread, left);
	thread->too_deep = 0;
}

static __always_inline __u64 stack_pointer(const void *ctx)
{
	if (!config.probe.in_user)
		return 0;
	return context_word(ctx, (config.copy.arm64 ? SF_ARM64_SP : SF_X86_SP) * sizeof(__u64),
			    sizeof(__u64)) -
	       (config.probe.on_return ? sizeof(__u64) : 0);
}

static __always_inline __u64 instruction_pointer(const void *ctx)
{
	return context_word(ctx, (config.copy.arm64 ? SF_ARM64_PC : SF_X86_IP) * sizeof(__u64),
			    sizeof(__u64));
}

static __always_inline __u64 return_address_at(__u64 sp)
{
	__u64 address = 0;

	if (!config.copy.arm64 && (config.probe.may_unwind || config.probe.loops))
		bpf_probe_read_user(&address, sizeof(address), (const void *)sp);
	return address;
}

static __always_inline void start(void *ctx, struct sf_cpu_counters *counters)
{
	struct sf_thread_spans *thread = find_thread() ?: add_thread();
	__u64 sp = stack_pointer(ctx), return_address = return_address_at(sp);
	struct sf_open_span *span;
	struct sf_span_slot *slot;

	if (!thread) {
		count(counters->failed, 1);
		return;
	}
	span = innermost(thread);
	if (config.probe.loops && thread->depth && span->sp == sp &&
	    span->return_address == return_address)
		return;
	lose_below(thread, sp + 1, counters);
	if (sp > thread->highest_sp)
		thread->highest_sp = sp;
	if (thread->depth >= SF_SPAN_DEPTH) {
		count(counters->failed, 1);
		thread->too_deep++;
		return;
	}
	if (!thread->depth)
		thread->slot = current_span_slot();
	span = span_at(thread, thread->depth);
	span->sp = sp;
	span->return_address = return_address;
	span->has = fetch_args(ctx, span->args);
	span->start = bpf_ktime_get_ns();
	slot = set_depth(thread, thread->depth + 1);
	if (slot && config.probe.of_call && config.copy.amid_probes)
		slot->ip = instruction_pointer(ctx);
}

static __always_inline void count_dropped(__u64 duration, __u32 cpu,
					  struct sf_cpu_counters *counters)
{
	__u64 *histogram = bpf_map_lookup_elem(&histograms, &cpu), bucket = sf_bucket_of(duration);

	opaque(bucket);
	if (histogram && bucket < SF_BUCKETS)
		count(histogram[bucket], 1);
	count(counters->filtered_duration, duration);
}

/*
 * @message has the span's end. The span is taken off before it is sent, so that the end of a
 * recording cannot report it a second time.
 */
static __always_inline void finish(void *ctx, struct message *message,
				   struct sf_thread_spans *thread, struct sf_cpu_counters *counters)
{
	const struct sf_open_span *span = innermost(thread);
	struct sf_values *v = &message->v;
	__u32 verdict;

	v->has |= config.reads & ~(SF_HAS_PROBE | SF_HAS_ARGS | SF_HAS_RETVAL);
	v->duration = v->elapsed;
	if (!(v->cut & SF_CUT_START)) {
		v->has |= span->has;
		v->duration = v->time - span->start;
		__builtin_memcpy(v->args, span->args, sizeof(v->args));
		set_depth(thread, thread->depth - 1);
	}
	read_task(v, config.reads & OF_TASK & ~config.late);
	verdict = sf_filter(v) % SF_VERDICTS;
	if (verdict != SF_KEEP)
		count_dropped(v->duration, v->cpu, counters);
	if (verdict == SF_KEEP && !send_values(ctx, message, v->cpu, counters))
		count(counters->failed, 1);
	else
		count(counters->verdicts[verdict], 1);
}

static __always_inline bool was_there_at_start(const struct sf_cpu_counters *counters)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();

	return BPF_CORE_READ(task, start_time) < counters->start &&
	       member_since(task) < counters->start;
}

static __always_inline bool stays_in_function(const void *ctx)
{
	__u64 target, ip;

	if (!fetch(ctx, &config.probe.target, &target))
		return false;
	ip = instruction_pointer(ctx);
	return target - (ip - config.probe.before) < config.probe.before + config.probe.after;
}

/* Whether this end is that of the innermost span. */
static __always_inline bool closes(struct sf_thread_spans *thread, __u64 sp,
				   struct sf_cpu_counters *counters)
{
	if (config.probe.of_call) {
		lose_below(thread, sp, counters);
		return thread->depth && innermost(thread)->sp == sp;
	}
	if (!thread->too_deep)
		return thread->depth;
	thread->too_deep--;
	return false;
}

static __always_inline void end(void *ctx, __u32 cpu, struct sf_cpu_counters *counters)
{
	__u64 now = bpf_ktime_get_ns(), sp = stack_pointer(ctx);
	struct sf_thread_spans *thread = find_thread();
	struct message message = { .v.cpu = cpu };

	if (stays_in_function(ctx))
		return;
	if (!thread || !closes(thread, sp, counters)) {
		/* It may have begun before the recording, unless a call around it was seen. */
		if (config.probe.of_call ?
			    !config.probe.in_function || (thread && sp <= thread->highest_sp) :
			    !!thread)
			return;
		thread = thread ?: add_thread();
		if (!thread || !was_there_at_start(counters))
			return;
		thread->highest_sp = sp;
		message.v.cut = SF_CUT_START;
	}
	if (config.probe.jumps_away)
		message.v.cut |= SF_CUT_END;
	if (fetch(ctx, &config.probe.retval, &message.v.retval))
		message.v.has = SF_HAS_RETVAL;
	set_time(&message.v, counters, now);
	finish(ctx, &message, thread, counters);
}

static __always_inline void hit(void *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct sf_cpu_counters *counters = counters_of(cpu);

	if (!counters || !is_recorded(counters))
		return;
	if (config.probe.starts && config.probe.of_call)
		start(ctx, counters);
	if (config.probe.ends)
		end(ctx, cpu, counters);
	if (config.probe.starts && !config.probe.of_call)
		start(ctx, counters);
}

SEC("sf_kprobe")
int sf_hit(void *ctx)
{
	keep_own_stack(ctx);
	hit(ctx);
	return 0;
}

/* With 0, the kernel would hide the event from other tracers. */
SEC("sf_tracepoint")
int sf_hit_tracepoint(void *ctx)
{
	hit(ctx);
	return 1;
}

/*
 * When a task exits, its memory is gone before any tracepoint. So which of its calls it has left
 * is found out here, before a signal can end it.
 */
SEC("raw_tp/signal_deliver")
int sf_signalled(void *ctx)
{
	struct sf_cpu_counters *counters = counters_of(bpf_get_smp_processor_id());
	struct sf_thread_spans *thread = find_thread();
	__u64 sp = 0;

	if (!counters || !counters->start || !thread || !thread->depth)
		return 0;
	bpf_probe_read_kernel(&sp, sizeof(sp),
			      user_regs() + (config.copy.arm64 ? SF_ARM64_SP : SF_X86_SP));
	if (sp - innermost(thread)->sp < SF_SAME_STACK)
		lose_below(thread, sp, counters);
	for (__u32 level = 0; level < SF_SPAN_DEPTH && level < thread->depth; level++) {
		const struct sf_open_span *span = &thread->open[level];

		if (return_address_at(span->sp) != span->return_address) {
			count(counters->failed, thread->depth - level);
			set_depth(thread, level);
			break;
		}
	}
	return 0;
}

static __always_inline void cut_all(void *ctx, struct sf_thread_spans *thread, bool are_open)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct sf_cpu_counters *counters = counters_of(cpu);
	__u64 now = bpf_ktime_get_ns();

	if (!counters || !counters->start)
		return;
	if (!are_open)
		lose_below(thread, ~0ULL, counters);
	for (__u32 i = 0; i < SF_SPAN_DEPTH && thread->depth; i++) {
		struct message message = { .v = { .cpu = cpu, .cut = SF_CUT_END } };
		const struct sf_open_span *span = innermost(thread);

		/* These are rare, so they are left to the worker's filter. */
		message.v.has = (config.reads & ~(SF_HAS_ARGS | SF_HAS_RETVAL)) | span->has;
		message.v.time = now;
		message.v.duration = now - span->start;
		__builtin_memcpy(message.v.args, span->args, sizeof(span->args));
		set_depth(thread, thread->depth - 1);
		read_task(&message.v, config.reads & OF_TASK & ~config.late);
		if (send_values(ctx, &message, cpu, counters))
			count(counters->verdicts[SF_KEEP], 1);
		else
			count(counters->failed, 1);
	}
}

SEC("raw_tp/sched_process_exit")
int sf_exited(void *ctx)
{
	struct sf_thread_spans *thread = find_thread();
	__u64 key = bpf_get_current_task();

	if (!thread)
		return 0;
	cut_all(ctx, thread, !config.probe.may_unwind || of_current(flags) & PF_SIGNALED);
	bpf_map_delete_elem(&threads, &key);
	return 0;
}

/* A span that started in the kernel may be that of the exec itself. */
SEC("raw_tp/sched_process_exec")
int sf_execed(void *ctx)
{
	struct sf_thread_spans *thread = find_thread();

	if (!thread || !config.probe.in_user)
		return 0;
	cut_all(ctx, thread, !config.probe.may_unwind);
	thread->highest_sp = ~0ULL;
	return 0;
}

SEC("iter/task")
int sf_open_spans(struct bpf_iter__task *ctx)
{
	const struct task_struct *task = ctx->task;
	const struct sf_thread_spans *thread =
		bpf_map_lookup_elem(&threads, &(__u64){ (__u64)task });
	struct sf_values v = { .has = config.reads & OF_TASK };

	if (!task || !thread || !thread->depth)
		return 0;
	task_values(&v, task, v.has, config.pid_ns);
	v.cpu = task_cpu(task);
	bpf_seq_write(ctx->meta->seq, &v, sizeof(v));
	bpf_seq_write(ctx->meta->seq, thread, sizeof(*thread));
	return 0;
}
