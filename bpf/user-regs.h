/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* Where a task's user registers are. config.copy must be declared first. */
#ifndef SF_BPF_USER_REGS_H
#define SF_BPF_USER_REGS_H

#include "kernel.h"

/* A task's user registers lie at the top of its kernel stack. */
static __always_inline const void *regs_by_stack(const struct task_struct *task)
{
	return (const char *)BPF_CORE_READ(task, stack) + config.copy.kernel_stack_size -
	       bpf_core_type_size(struct pt_regs___x86);
}

/* These and not the sample's, which for a precise event are older than the stack. */
static __always_inline const __u64 *user_regs(void)
{
	if (has_typed_task())
		return (const __u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
	return regs_by_stack((const void *)bpf_get_current_task());
}

#endif
