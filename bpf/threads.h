/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* The table of threads whose waits are measured, and the arithmetic of one wait. */
#ifndef SF_BPF_THREADS_H
#define SF_BPF_THREADS_H

#include "task.h"

const volatile struct sf_offcpu_config config;

/* By the task's address, which an exec does not change. The recorder sets both sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct sf_thread_state));
} threads SEC(".maps");

/* A zeroed entry to copy new ones from, since it is too large for the BPF stack. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sf_thread_state));
} blank SEC(".maps");

static __always_inline struct sf_thread_state *find_thread(const struct task_struct *task)
{
	__u64 key = (__u64)task;

	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline void forget_thread(const struct task_struct *task)
{
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&threads, &key);
}

/* An exiting task has no ids in its PID namespace any more, so @who then keeps the old ones. */
static __always_inline void identify(struct sf_bpf_task *who, const struct task_struct *task)
{
	__u32 tid = task_tid(task, config.pid_ns);

	if (tid) {
		who->tid = tid;
		who->pid = task_pid(task, config.pid_ns);
	}
	__builtin_memset(who->comm, 0, sizeof(who->comm));
	task_comm(who->comm, task);
}

/* NULL if the table is full, or has the task already. */
static __always_inline struct sf_thread_state *add_thread(const struct task_struct *task,
							  __u64 since)
{
	struct sf_thread_state *thread;
	__u64 key = (__u64)task;
	__u32 first = 0;

	thread = bpf_map_lookup_elem(&blank, &first);
	if (!thread || bpf_map_update_elem(&threads, &key, thread, BPF_NOEXIST))
		return NULL;
	thread = find_thread(task);
	if (thread) {
		thread->since = since;
		thread->times.tag = SF_TAG_THREAD;
		thread->wait.tag = SF_TAG_WAIT;
		identify(&thread->times.task, task);
	}
	return thread;
}

static __always_inline bool is_target(const struct task_struct *task)
{
	if (config.follow)
		return member_since(task) || is_of_user(task, &config.user, config.pid_ns);
	/* The idle task has id 0, as has any task outside the user's namespace. */
	return task_tid(task, config.pid_ns) && (!config.cgroup || in_cgroup(task, config.cgroup));
}

static __always_inline __u32 task_state(const struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return BPF_CORE_READ(task, __state);
	return BPF_CORE_READ((const struct task_struct___old *)task, state);
}

static __always_inline __u8 state_letter(__u32 state)
{
	if (!state)
		return 'R';
	/* TASK_WAKING hides the state that it replaced, which is most often 'S'. */
	if (state & (TASK_INTERRUPTIBLE | TASK_WAKING))
		return 'S';
	if (state & (TASK_STOPPED | TASK_TRACED))
		return state & TASK_STOPPED ? 'T' : 't';
	if (state & TASK_PARKED)
		return 'P';
	return state & TASK_NOLOAD ? 'I' : 'D';
}

/*
 * Describes the wait that lasts until @now, and adds it to @times. A wakeup can come just before
 * the switch out. A task that runs again without any never left the run queue: a signal was
 * pending.
 */
static __always_inline void measure_wait(const struct sf_thread_state *thread, __u64 now, bool over,
					 struct sf_wait_event *wait, struct sf_thread_event *times)
{
	__u64 duration = now > thread->since ? now - thread->since : 0, runnable = 0;
	__u64 woken = thread->woken;
	__u8 state = thread->waiting;

	if (state == 'R' || (over && !woken)) {
		runnable = duration;
	} else if (over || woken > thread->since) {
		runnable = now > woken ? now - woken : 0;
		runnable = runnable < duration ? runnable : duration;
	}
	if (state == 'R' || !woken || (!over && !runnable))
		wait->woken_by = SF_WAKER_NONE;
	wait->state = state;
	wait->duration = duration;
	wait->runnable = runnable;
	wait->cut_start = thread->from_start;
	wait->cut_end = !over;
	times->runnable += runnable;
	times->blocked += duration - runnable;
	times->waits += !thread->unborn;
}

static __always_inline void describe_task(struct sf_wait_event *wait,
					  struct sf_thread_state *thread,
					  const struct task_struct *task)
{
	identify(&thread->times.task, task);
	wait->task = thread->times.task;
	wait->uid = BPF_CORE_READ(task, real_cred, uid.val);
	wait->gid = BPF_CORE_READ(task, real_cred, gid.val);
	wait->cgroup = task_cgroup(task);
}

#endif
