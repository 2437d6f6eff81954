/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* While the kernel handles a uprobe, a task has registers that its unwind tables do not describe.
 */
#ifndef SF_BPF_MID_PROBE_H
#define SF_BPF_MID_PROBE_H

#include "in-span.h"
#include "stack-copy.h"

/* The kernel steps through a copy of the probed instruction, in a slot of at least this size. */
#define XOL_SLOT 16
#define INT3	 0xcc

static __always_inline void leave_xol(__u64 *ip)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	__u64 slot;

	if (!bpf_core_field_exists(task->utask))
		return;
	slot = BPF_CORE_READ(task, utask, xol_vaddr);
	if (slot && *ip - slot < XOL_SLOT)
		*ip += BPF_CORE_READ(task, utask, vaddr) - slot;
}

/*
 * The trap at a call's end leaves the ip one byte past the return. And where the kernel does the
 * push at its start for it, the stack pointer moves before the ip.
 */
static __always_inline void undo_x86_trap(__u64 *regs)
{
	const struct sf_span_slot *slot = span_slot(current_span_slot());
	__u8 before = 0;

	if (!slot)
		return;
	if (regs[SF_X86_SP] == slot->sp) {
		bpf_probe_read_user(&before, sizeof(before), (const void *)(regs[SF_X86_IP] - 1));
		regs[SF_X86_IP] -= before == INT3;
	} else if (regs[SF_X86_IP] == slot->ip && regs[SF_X86_SP] + sizeof(__u64) == slot->sp) {
		regs[SF_X86_SP] = slot->sp;
	}
}

static __always_inline void step_out_of_probe(struct sf_stack_copy *copy, bool arm64)
{
	if (arm64) {
		leave_xol(&copy->regs[SF_ARM64_PC]);
		return;
	}
	undo_x86_trap(copy->regs);
	leave_xol(&copy->regs[SF_X86_IP]);
}

#endif
