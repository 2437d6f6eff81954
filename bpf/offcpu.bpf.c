// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/*
 * Measures waits. One begins in sched_switch, and ends in a hook that the task passes just after it
 * is switched in. The filter runs there, and only a kept wait has its stacks walked: they are still
 * the same.
 */
#include "counters.h"
#include "filter.h"
#include "in-span.h"
#include "threads.h"

#include "rule-out.h"
#include "wakers.h"

/* sf_waking() can interrupt a late hook, so each has a scratch of its own. */
#define OWN_SCRATCH(cpu)   (config.copies_waker ? 2 * (cpu) : (cpu))
#define WAKER_SCRATCH(cpu) (2 * (cpu) + 1)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sf_live_thread);
} live_thread SEC(".maps");

/* A wait's sym and dso are those of its innermost user frame. A kernel thread has none. */
static __always_inline __u64 rule_out_frame(__u32 pid)
{
	__u64 ip = 0;

	bpf_probe_read_kernel(&ip, sizeof(ip),
			      user_regs() + (config.copy.arm64 ? SF_ARM64_PC : SF_X86_IP));
	return ip && !(ip >> 63) ? rule_out_ip(pid, ip) & config.code.by_ip : 0;
}

static __always_inline __u32 judge(void *ctx, const struct sf_thread_state *thread,
				   const struct task_struct *task,
				   const struct sf_cpu_counters *counters, __u32 cpu)
{
	struct sf_values v = {
		.has = config.reads,
		.duration = thread->wait.duration,
		.runnable = thread->wait.runnable,
		.period = thread->wait.duration,
		.state = thread->wait.state,
		.cut = thread->wait.cut_start ? SF_CUT_START : 0,
		.cpu = cpu,
	};
	__u32 verdict;

	if (config.reads & SF_HAS_TIME)
		set_time(&v, counters, thread->since);
	task_values(&v, task, config.reads, config.pid_ns);
	if (config.reads & SF_HAS_SPAN)
		look_for_span(&v);
	if (config.code.by_ip)
		v.ruled_out = rule_out_frame(v.pid);
	verdict = sf_filter(&v) % SF_VERDICTS;
	if (verdict == SF_KEEP && (config.code.by_stack || config.copy.sends))
		sf_copy_stack(OWN_SCRATCH(cpu));
	if (verdict != SF_KEEP || !config.code.by_stack)
		return verdict;
	v.ruled_out |= rule_out_stack(ctx, OWN_SCRATCH(cpu), &v, 0);
	return sf_filter(&v) % SF_VERDICTS;
}

/* Adds a task that is first seen as it is switched out. A command has run since its exec. */
static __always_inline struct sf_thread_state *
add_running_thread(const struct task_struct *task, struct sf_cpu_counters *counters, __u64 now)
{
	__u64 since = config.follow ? member_since(task) : 0;
	struct sf_thread_state *thread;

	if (!counters->start || (!since && !is_target(task)))
		return NULL;
	thread = add_thread(task, since > counters->start ? since : now);
	if (!thread)
		thread = find_thread(task);
	if (!thread)
		counters->failed += counters->listed;
	return thread;
}

static __always_inline void switch_out(void *ctx, const struct task_struct *task, __u32 state,
				       struct sf_cpu_counters *counters,
				       struct sf_thread_state *thread)
{
	__u64 now = counters->switched;

	/* It has run, so a wait that is still open is one whose late hook the kernel skipped. */
	if (thread->waiting && !thread->from_start && !thread->unborn)
		counters->failed += counters->listed;
	thread->unborn = 0;
	if (now > thread->since)
		thread->times.running += now - thread->since;
	thread->since = now;
	thread->waiting = state_letter(state);
	thread->from_start = 0;
	if ((state & TASK_DEAD) || (config.cgroup && !in_cgroup(task, config.cgroup))) {
		identify(&thread->times.task, task);
		send(ctx, &thread->times, sizeof(thread->times));
		forget_thread(task);
	}
}

SEC("tp_btf/sched_switch")
int sf_switch(__u64 *args)
{
	struct sf_cpu_counters *counters = counters_of(bpf_get_smp_processor_id());
	const struct task_struct *prev = (const void *)args[1];
	struct sf_thread_state *thread;

	if (!counters)
		return 0;
	counters->next = args[2];
	counters->switched = bpf_ktime_get_ns();
	thread = prev->pid ? find_thread(prev) ?:
			     add_running_thread(prev, counters, counters->switched) :
			     NULL;
	if (thread && !thread->closed) {
		__u32 state = config.has_prev_state ? args[3] : task_state(prev);

		switch_out(args, prev, (__u8)args[0] ? 0 : state, counters, thread);
	}
	return 0;
}

static __always_inline bool send_with_copy(void *ctx, __u32 index, const void *head, __u32 size)
{
	struct scratch *s = scratch_of(index);

	return s && !bpf_probe_read_kernel(head_of(s, size), size, head) &&
	       send(ctx, head_of(s, size), message_size(s, size));
}

static __always_inline void send_wait(void *ctx, const struct task_struct *task,
				      struct sf_cpu_counters *counters,
				      struct sf_thread_state *thread, __u32 cpu)
{
	__u64 size = sizeof(thread->wait) + (config.waker_stack ? sizeof(struct sf_bpf_stack) : 0);

	describe_task(&thread->wait, thread, task);
	if (config.copies_waker && thread->wait.woken_by == SF_WAKER_TASK &&
	    send_waker(ctx, thread))
		thread->wait.woken_by = SF_WAKER_COPIED;
	if (config.copy.sends ? send_with_copy(ctx, OWN_SCRATCH(cpu), &thread->wait, size) :
				send(ctx, &thread->wait, size))
		counters->verdicts[SF_KEEP]++;
	else
		counters->failed++;
}

static __always_inline int switch_in(void *ctx)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	struct sf_thread_state *thread = find_thread(task);
	__u32 cpu = bpf_get_smp_processor_id(), verdict;
	struct sf_cpu_counters *counters = counters_of(cpu);
	bool counts;
	__u64 now;

	if (!thread || !thread->waiting || thread->closed || !counters)
		return 0;
	/* Reuse the time that sched_switch took, unless it did not fire for this switch. */
	now = counters->next == (__u64)task ? counters->switched : bpf_ktime_get_ns();
	counts = counters->listed && !thread->unborn;
	measure_wait(thread, now, true, &thread->wait, &thread->times);
	thread->since = now;
	thread->waiting = thread->woken = thread->unborn = 0;
	if (!counts)
		return 0;
	verdict = judge(ctx, thread, task, counters, cpu);
	if (verdict == SF_KEEP) {
		send_wait(ctx, task, counters, thread, cpu);
	} else {
		counters->verdicts[verdict]++;
		counters->filtered_duration += thread->wait.duration;
	}
	return 0;
}

/* The late hooks. The recorder loads the best one that the kernel has. */
SEC("sf_raw_tp")
int sf_late_tp(void *ctx)
{
	return switch_in(ctx);
}

SEC("sf_fentry")
int sf_late_fentry(void *ctx)
{
	return switch_in(ctx);
}

SEC("sf_kprobe")
int sf_late_kprobe(void *ctx)
{
	return switch_in(ctx);
}

/*
 * A __ksym for __preempt_count needs CONFIG_KALLSYMS_ALL, so it is found by its distance from the
 * run queue.
 */
static __always_inline const void *per_cpu_preempt_count(const struct task_struct *task)
{
	struct sf_cpu_counters *counters = counters_of(bpf_get_smp_processor_id());

	if (!counters || !config.preempt_count || !bpf_core_field_exists(task->se.cfs_rq))
		return NULL;
	if (!counters->preempt_count)
		counters->preempt_count =
			(__u64)BPF_CORE_READ(task, se.cfs_rq, rq) + config.preempt_count;
	return (const void *)counters->preempt_count;
}

static __always_inline bool in_interrupt(void)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	__u32 count = 0;

	if (bpf_core_field_exists(task->thread_info.preempt_count))
		bpf_core_read(&count, sizeof(count), &task->thread_info.preempt_count);
	else
		bpf_probe_read_kernel(&count, sizeof(count), per_cpu_preempt_count(task));
	return count & config.interrupt_mask;
}

static __always_inline __u32 frames_in(long size)
{
	return size > 0 ? (__u32)size / sizeof(__u64) : 0;
}

SEC("raw_tp/sched_waking")
int sf_waking(struct bpf_raw_tracepoint_args *ctx)
{
	struct sf_thread_state *thread = find_thread((const void *)ctx->args[0]);
	__u32 cpu = bpf_get_smp_processor_id();
	struct sf_bpf_stack *stack;
	struct sf_wait_event *wait;
	bool by_task;

	if (!thread || thread->closed)
		return 0;
	wait = &thread->wait;
	thread->woken = bpf_ktime_get_ns();
	by_task = (__u32)bpf_get_current_pid_tgid() && !in_interrupt();
	wait->woken_by = by_task ? SF_WAKER_TASK : SF_WAKER_INTERRUPT;
	if (by_task) {
		current_ids(&wait->waker.pid, &wait->waker.tid, config.pid_ns);
		bpf_get_current_comm(wait->waker.comm, sizeof(wait->waker.comm));
	}
	if (!config.waker_stack)
		return 0;
	stack = (struct sf_bpf_stack *)(thread + 1);
	stack->nr_kernel = frames_in(bpf_get_stack(ctx, stack->kernel, sizeof(stack->kernel), 0));
	stack->nr_user = 0;
	if (by_task && config.copies_waker)
		copy_waker(thread, cpu, WAKER_SCRATCH(cpu));
	else if (by_task)
		stack->nr_user = frames_in(
			bpf_get_stack(ctx, stack->user, sizeof(stack->user), BPF_F_USER_STACK));
	return 0;
}

/* The time from a fork to the first run is runnable time, but no wait: it has no stack. */
SEC("raw_tp/sched_wakeup_new")
int sf_wakeup_new(struct bpf_raw_tracepoint_args *ctx)
{
	const struct sf_cpu_counters *counters = counters_of(bpf_get_smp_processor_id());
	const struct task_struct *task = (const void *)ctx->args[0];
	struct sf_thread_state *thread;

	if (!counters || !counters->start || !is_target(task))
		return 0;
	thread = add_thread(task, bpf_ktime_get_ns());
	if (thread) {
		thread->waiting = 'R';
		thread->unborn = 1;
	}
	return 0;
}

static __always_inline bool on_cpu(const struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

SEC("iter/task")
int sf_waits_begin(struct bpf_iter__task *ctx)
{
	const struct task_struct *task = ctx->task;
	const struct sf_cpu_counters *counters = counters_of(0);
	struct sf_thread_state *thread;

	if (!task || !counters || task->exit_state || !is_target(task))
		return 0;
	thread = add_thread(task, counters->start);
	if (thread && !on_cpu(task)) {
		thread->waiting = state_letter(task_state(task));
		thread->from_start = 1;
	}
	return 0;
}

static __always_inline void read_user_registers(struct sf_live_thread *out,
						struct task_struct *task)
{
	const struct user_pt_regs___arm64 *arm64;
	const struct pt_regs___x86 *x86;
	const char *regs;

	regs = has_typed_task() ? (const void *)bpf_task_pt_regs(task) : regs_by_stack(task);
	x86 = (const void *)regs;
	arm64 = (const void *)regs;
	if (bpf_core_field_exists(x86->cs)) {
		__u8 selector = 0;

		bpf_core_read(&selector, sizeof(selector), &x86->cs);
		out->ip = selector == SF_X86_USER_CS ? BPF_CORE_READ(x86, ip) : 0;
		out->sp = BPF_CORE_READ(x86, sp);
		out->fp = BPF_CORE_READ(x86, bp);
	} else if (bpf_core_field_exists(arm64->pstate)) {
		out->ip = BPF_CORE_READ(arm64, pc);
		out->sp = BPF_CORE_READ(arm64, sp);
		out->fp = BPF_CORE_READ(arm64, regs[29]);
		out->lr = BPF_CORE_READ(arm64, regs[30]);
	}
}

/*
 * Reports each thread that is still there, and closes its entry if the recording is ending. The
 * kernel runs this again for a task whose report did not fit its buffer, so it changes no sum.
 */
SEC("iter/task")
int sf_waits_end(struct bpf_iter__task *ctx)
{
	const struct sf_cpu_counters *counters = counters_of(0);
	struct task_struct *task = ctx->task;
	struct sf_thread_state *thread;
	struct sf_live_thread *out;
	__u32 first = 0;
	__u64 now;

	if (!task || !counters)
		return 0;
	thread = find_thread(task);
	out = bpf_map_lookup_elem(&live_thread, &first);
	if (!thread || !out)
		return 0;
	now = thread->closed ?: bpf_ktime_get_ns();
	if (!counters->start)
		thread->closed = now;
	out->wait = thread->wait;
	describe_task(&out->wait, thread, task);
	out->times = thread->times;
	out->time = now;
	out->cpu = task_cpu(task);
	out->ip = 0;
	if (thread->waiting)
		measure_wait(thread, now, false, &out->wait, &out->times);
	else if (now > thread->since)
		out->times.running += now - thread->since;
	if (!thread->waiting || thread->unborn)
		out->wait.state = 0;
	out->stack.nr_kernel = frames_in(
		bpf_get_task_stack(task, out->stack.kernel, sizeof(out->stack.kernel), 0));
	if (task->mm)
		read_user_registers(out, task);
	bpf_seq_write(ctx->meta->seq, out, sizeof(*out));
	return 0;
}
