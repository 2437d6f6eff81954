/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* A task's identity as the user sees it, and whether the recording follows it. */
#ifndef SF_BPF_TASK_H
#define SF_BPF_TASK_H

#include "kernel.h"
#include "messages.h"

#define MAX_PID_NS_LEVEL 32
#define MAX_CGROUP_DEPTH 32

/* The tasks that the recording follows, and since when; 0 until a command has exec'ed. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u64);
} members SEC(".maps");

static __always_inline __u64 member_since(const struct task_struct *task)
{
	__u64 key = (__u64)task;
	const __u64 *since = bpf_map_lookup_elem(&members, &key);

	return since ? *since : 0;
}

/* The id of @task in the namespace with inode @pid_ns, or 0 if it has none there. */
static __always_inline __u32 task_tid(const struct task_struct *task, __u32 pid_ns)
{
	const struct pid *pid;
	__u32 depth;

	if (!pid_ns)
		return BPF_CORE_READ(task, pid);
	pid = BPF_CORE_READ(task, thread_pid);
	depth = BPF_CORE_READ(pid, level);
	for (__u64 level = 1; level <= MAX_PID_NS_LEVEL && level <= depth; level++) {
		const struct upid *id =
			(const void *)((const char *)pid + bpf_core_field_offset(pid->numbers) +
				       level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == pid_ns)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline __u32 task_pid(const struct task_struct *task, __u32 pid_ns)
{
	if (!pid_ns)
		return BPF_CORE_READ(task, tgid);
	return task_tid(BPF_CORE_READ(task, group_leader), pid_ns);
}

/* A task can change its uid without a fork or an exec, so this is asked each time. */
static __always_inline bool is_of_user(const struct task_struct *task,
				       const volatile struct sf_followed_user *user, __u32 pid_ns)
{
	__u32 pid;

	if (!user->recorder || BPF_CORE_READ(task, real_cred, uid.val) != user->uid)
		return false;
	pid = task_pid(task, pid_ns);
	return pid && pid != user->recorder;
}

static __always_inline void current_ids(__u32 *pid, __u32 *tid, __u32 pid_ns)
{
	if (pid_ns) {
		const struct task_struct *task = (const void *)bpf_get_current_task();

		*pid = task_pid(task, pid_ns);
		*tid = task_tid(task, pid_ns);
	} else {
		__u64 both = bpf_get_current_pid_tgid();

		*pid = both >> 32;
		*tid = both;
	}
}

/* In the hierarchy that sf_cgroup_root() finds: version 2, unless perf_event is mounted on 1. */
static __always_inline __u64 task_cgroup(const struct task_struct *task)
{
	const struct css_set *set = BPF_CORE_READ(task, cgroups);

	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id)) {
		__u64 index = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
		const char *states = (const char *)set + bpf_core_field_offset(set->subsys);
		const struct cgroup_subsys_state *state;

		bpf_probe_read_kernel(&state, sizeof(void *), states + index * sizeof(void *));
		if (BPF_CORE_READ(state, cgroup, root, hierarchy_id))
			return BPF_CORE_READ(state, cgroup, kn, id);
	}
	return BPF_CORE_READ(set, dfl_cgrp, kn, id);
}

static __always_inline bool in_cgroup(const struct task_struct *task, __u64 id)
{
	const struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

static __always_inline __u32 task_cpu(const struct task_struct *task)
{
	if (bpf_core_field_exists(task->thread_info.cpu))
		return BPF_CORE_READ(task, thread_info.cpu);
	return BPF_CORE_READ((const struct task_struct___old *)task, cpu);
}

/* Old kernels leave bytes of an earlier name behind the end, so @comm must start as zeros. */
static __always_inline void task_comm(char *comm, const struct task_struct *task)
{
	bpf_core_read_str(comm, SF_COMM_LEN, &task->comm);
}

/* Fills in the zeroed @v with the SF_HAS_* @values of any task. */
static __always_inline void task_values(struct sf_values *v, const struct task_struct *task,
					__u64 values, __u32 pid_ns)
{
	if (values & SF_HAS_TID) {
		v->pid = task_pid(task, pid_ns);
		v->tid = task_tid(task, pid_ns);
	}
	if (values & SF_HAS_COMM)
		task_comm(v->comm, task);
	if (values & SF_HAS_PROCESS)
		task_comm(v->process, BPF_CORE_READ(task, group_leader));
	if (values & SF_HAS_UID) {
		v->uid = BPF_CORE_READ(task, real_cred, uid.val);
		v->gid = BPF_CORE_READ(task, real_cred, gid.val);
	}
	if (values & SF_HAS_CGROUP)
		v->cgroup = task_cgroup(task);
}

#endif
