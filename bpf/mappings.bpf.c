// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* Voids a table of code-tables.h when its addresses come to mean something else. */
#include "slots.h"
#include "task.h"

/* The recorder reads a new module's symbols within this time. */
#define MODULE_DELAY 1000000000ULL

const volatile struct sf_mappings_config config;

static __always_inline void void_slot(__u32 index, __u64 until)
{
	volatile struct sf_code_slot *slot = slot_at(index);

	if (slot)
		slot->changed = until;
}

static __always_inline int void_process(__u32 pid, bool code)
{
	__u64 now;

	if (!code && !config.data)
		return 0;
	now = bpf_ktime_get_ns();
	if (code)
		void_slot(SF_CODE_SLOT(pid), now);
	if (config.data)
		void_slot(SF_DATA_SLOT(pid), now);
	return 0;
}

static __always_inline int void_current(__u64 vm_flags)
{
	__u32 pid, tid;

	current_ids(&pid, &tid, config.pid_ns);
	return void_process(pid, vm_flags & VM_EXEC);
}

SEC("fexit/perf_event_mmap")
int sf_mapped(__u64 *args)
{
	const struct vm_area_struct *vma = (const void *)args[0];

	return void_current(BPF_CORE_READ(vma, vm_flags));
}

/* Old kernels cannot trace that function. These two are its callers that can replace a mapping. */
SEC("fexit/mmap_region")
int sf_mapped_old(__u64 *args)
{
	return void_current(args[3]);
}

SEC("fexit/mprotect_fixup")
int sf_protected_old(__u64 *args)
{
	return void_current(args[4]);
}

static __always_inline bool is_among(__u64 call, const volatile __u32 *calls, __u32 size)
{
	for (__u32 i = 0; i < size / sizeof(*calls); i++)
		if (call == calls[i])
			return true;
	return false;
}

/*
 * For a kernel without trampolines. Every new mapping is made under this lock, but only the system
 * call tells of what kind. One that is not known to be harmless may have mapped code.
 */
SEC("raw_tp/mmap_lock_released")
int sf_unlocked(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task;
	__u64 regs[SF_ARM64_REGS] = { 0 }, call, protection;

	if (!(__u8)ctx->args[1])
		return 0;
	task = bpf_get_current_task_btf();
	bpf_probe_read_kernel(regs, (config.arm64 ? SF_ARM64_REGS : SF_X86_REGS) * sizeof(__u64),
			      (const void *)bpf_task_pt_regs(task));
	call = config.arm64 ? regs[SF_ARM64_X8] : regs[SF_X86_ORIG_AX];
	protection = config.arm64 ? regs[SF_ARM64_X2] : regs[SF_X86_DX];
	if (task->personality & READ_IMPLIES_EXEC ||
	    (config.arm64 ? regs[SF_ARM64_PSTATE] & SF_ARM64_MODE :
			    (__u16)regs[SF_X86_CS] != SF_X86_USER_CS))
		return void_current(VM_EXEC);
	if (is_among(call, config.unrecorded, sizeof(config.unrecorded)))
		return 0;
	if (is_among(call, config.with_protection, sizeof(config.with_protection)))
		return void_current(protection & PROT_EXEC ? VM_EXEC : 0);
	return void_current(call == config.brk ? 0 : VM_EXEC);
}

/* A new process may have the id of one that had a table. */
SEC("raw_tp/sched_process_fork")
int sf_forked(struct bpf_raw_tracepoint_args *ctx)
{
	const struct task_struct *child = (const void *)ctx->args[1];

	if (BPF_CORE_READ(child, group_leader) != child)
		return 0;
	return void_process(task_pid(child, config.pid_ns), true);
}

/* For both module_load and module_free. */
SEC("raw_tp")
int sf_module(void *ctx)
{
	void_slot(SF_KERNEL_SLOT, bpf_ktime_get_ns() + MODULE_DELAY);
	return 0;
}
