/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * The few kernel types that the programs read. Only the names matter: libbpf takes the offsets from
 * the running kernel's BTF. A name with three underscores is another form of the same type.
 */
#ifndef SF_BPF_KERNEL_H
#define SF_BPF_KERNEL_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define relocated __attribute__((preserve_access_index))

#define TASK_INTERRUPTIBLE   0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED	     0x4
#define TASK_TRACED	     0x8
#define TASK_PARKED	     0x40
#define TASK_DEAD	     0x80
#define TASK_WAKING	     0x200
#define TASK_NOLOAD	     0x400

#define PF_SIGNALED 0x400

#define VM_EXEC		  0x4
#define PROT_EXEC	  0x4
#define READ_IMPLIES_EXEC 0x400000

/*
 * From Linux 5.15 on, helpers give typed pointers to the current task and its user registers. A
 * load through one costs a fraction of a call to bpf_probe_read_kernel().
 */
#define has_typed_task() bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs)

#define of_current(member)                            \
	(has_typed_task() ?                           \
		 bpf_get_current_task_btf()->member : \
		 BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), member))
/* 0 for a task without memory. */
#define of_current_mm(member)                             \
	(has_typed_task() ?                               \
		 bpf_get_current_task_btf()->mm->member : \
		 BPF_CORE_READ((const struct task_struct *)bpf_get_current_task(), mm, member))

/*
 * The verifier checks a global function once, however often a loop calls it. Before Linux 5.12 it
 * can take only numbers, so what it works on must be in a map.
 */
#define verified_once __attribute__((noinline))

/* Keeps clang from reasoning about @value, so that a bound or a branchless form survives. */
#define opaque(value) asm volatile("" : "+r"(value))

struct ns_common {
	unsigned int inum;
} relocated;

struct pid_namespace {
	struct ns_common ns;
} relocated;

struct upid {
	int nr;
	struct pid_namespace *ns;
} relocated;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} relocated;

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t uid;
	kuid_t gid;
} relocated;

struct kernfs_node {
	__u64 id;
} relocated;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} relocated;

struct cgroup_root {
	int hierarchy_id; /* 0 for version 2 */
} relocated;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
} relocated;

enum cgroup_subsys_id {
	perf_event_cgrp_id,
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} relocated;

struct cfs_rq {
	struct rq *rq;
} relocated;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} relocated;

struct thread_info {
	__u32 cpu;
	__u64 preempt_count;
} relocated;

struct mm_struct {
	unsigned long start_brk;
	unsigned long brk;
	unsigned long start_stack;
} relocated;

struct vm_area_struct {
	unsigned long vm_flags;
} relocated;

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value; /* arm64 */
	} relocated uw;
} relocated;

struct uprobe_task {
	unsigned long vaddr;
	unsigned long xol_vaddr;
} relocated;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	void *stack;
	unsigned int flags;
	int on_cpu;
	__u64 start_time;
	struct sched_entity se;
	struct mm_struct *mm;
	int exit_state;
	unsigned int personality;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	const struct cred *real_cred;
	char comm[16];
	struct css_set *cgroups;
	struct uprobe_task *utask;
	struct thread_struct thread;
} relocated;

struct task_struct___old {
	long state;
	unsigned int cpu;
} relocated;

struct pt_regs___x86 {
	unsigned long bp;
	unsigned long ip;
	unsigned long cs;
	unsigned long sp;
} relocated;

struct user_pt_regs___arm64 {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
	__u64 pstate;
} relocated;

union perf_sample_weight___new {
	__u64 full;
} relocated;

union perf_mem_data_src___new {
	__u64 val;
} relocated;

struct perf_raw_frag {
	void *data;
} relocated;

struct perf_raw_record {
	struct perf_raw_frag frag;
} relocated;

struct perf_sample_data {
	struct perf_raw_record *raw;
	__u64 sample_flags;
	__u64 dyn_size;
	union perf_sample_weight___new weight;
	union perf_mem_data_src___new data_src;
	__u64 txn;
	__u64 phys_addr;
	__u64 data_page_size;
	__u64 code_page_size;
} relocated;

struct perf_sample_data___old {
	__u64 weight;
} relocated;

struct bpf_perf_event_data {
	__u64 sample_period;
	__u64 addr;
} relocated;

/* What the context of a perf event program really is. */
struct bpf_perf_event_data_kern {
	void *regs;
	struct perf_sample_data *data;
} relocated;

struct bpf_iter_meta {
	struct seq_file *seq;
} relocated;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} relocated;

char LICENSE[] SEC("license") = "GPL";

#endif
