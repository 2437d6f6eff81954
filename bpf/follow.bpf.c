// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* Tracks the target's tasks for what perf's inherit cannot: off-CPU time, ftrace, per-CPU PMUs. */
#include "task.h"

const volatile struct sf_follow_config config;

/* The ids that the user named. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} wanted SEC(".maps");

/* From ftrace's ids to the user's, in a PID namespace. An id must outlive its task. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u32);
	__type(value, __u32);
} local_ids SEC(".maps");

/* How many tasks found no room among the members. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} overflow SEC(".maps");

static __always_inline void enrol(const struct task_struct *task, __u64 since)
{
	__u64 key = (__u64)task, *count;
	__u32 first = 0;

	if (!bpf_map_update_elem(&members, &key, &since, BPF_ANY))
		return;
	count = bpf_map_lookup_elem(&overflow, &first);
	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline struct sf_id_pair note_ids(const struct task_struct *task)
{
	struct sf_id_pair ids = { task_tid(task, 0), task_tid(task, config.pid_ns) };

	if (config.pid_ns)
		bpf_map_update_elem(&local_ids, &ids.global, &ids.local, BPF_ANY);
	return ids;
}

SEC("iter/task")
int sf_follow_start(struct bpf_iter__task *ctx)
{
	const struct task_struct *task = ctx->task;
	struct sf_id_pair ids;
	__u32 id;

	if (!task)
		return 0;
	ids = note_ids(task);
	id = config.by_process ? task_pid(task, config.pid_ns) : ids.local;
	if (bpf_map_lookup_elem(&wanted, &id))
		enrol(task, !config.from_exec);
	bpf_seq_write(ctx->meta->seq, &ids, sizeof(ids));
	return 0;
}

SEC("raw_tp/sched_process_fork")
int sf_follow_fork(struct bpf_raw_tracepoint_args *ctx)
{
	const struct task_struct *parent = (const void *)ctx->args[0];
	const struct task_struct *child = (const void *)ctx->args[1];

	note_ids(child);
	if (config.inherit && member_since(parent))
		enrol(child, bpf_ktime_get_ns());
	return 0;
}

SEC("raw_tp/sched_process_exec")
int sf_follow_exec(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = ctx->args[0];
	__u64 *since = bpf_map_lookup_elem(&members, &task);

	if (since && !*since)
		*since = bpf_ktime_get_ns();
	return 0;
}

/* Not sched_process_exit, after which a task can still wait and be sampled. */
SEC("raw_tp/sched_process_free")
int sf_follow_free(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 task = ctx->args[0];

	bpf_map_delete_elem(&members, &task);
	return 0;
}
