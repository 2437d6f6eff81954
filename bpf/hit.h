/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* What the programs of probes and spans share. They run for any task, and can be preempted. */
#ifndef SF_BPF_HIT_H
#define SF_BPF_HIT_H

#include "send.h"

#define count(counter, n) ((void)__sync_fetch_and_add(&(counter), n))

static __always_inline __u64 context_word(const void *ctx, __u32 offset, __u32 size)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, size, (const char *)ctx + offset);
	return word;
}

/* False if there is no such value, or its page is not in memory. Probes are little-endian. */
static __always_inline bool fetch(const void *ctx, const volatile struct sf_fetch *from,
				  __u64 *value)
{
	__u32 size = from->size, spare = 64 - 8 * size;
	__u64 word = from->offset;

	if (!from->from || size > sizeof(word))
		return false;
	if (from->from == SF_FETCH_CONTEXT) {
		word = context_word(ctx, from->base, size);
	} else if (from->from == SF_FETCH_MEMORY) {
		__u64 address = word + context_word(ctx, from->base, sizeof(word));

		if (from->scale)
			address += context_word(ctx, from->index, sizeof(word)) * from->scale;
		if (bpf_probe_read_user(&word, size, (const void *)address))
			return false;
	}
	word <<= spare;
	*value = from->is_signed ? (__u64)((__s64)word >> spare) : word >> spare;
	return true;
}

/* Returns the SF_HAS_* bits of what it has stored. */
static __always_inline __u64 fetch_args(const void *ctx, __u64 *args)
{
	__u64 has = SF_HAS_PROBE;

#pragma unroll
	for (__u32 i = 0; i < SF_MAX_ARGS; i++)
		if (fetch(ctx, &config.probe.args[i], &args[i]))
			has |= SF_HAS_ARG(i);
	return has;
}

/*
 * From Linux 6.13 a program's stack may belong to its CPU, though a uprobe's program can be
 * preempted by another run of itself. One with a tail call, even a dead one, uses the task's stack.
 */
static __always_inline void keep_own_stack(void *ctx)
{
	if (config.never)
		bpf_tail_call(ctx, NULL, 0);
}

/* The recorder's own hits would feed on themselves. */
static __always_inline bool is_recorded(const struct sf_cpu_counters *counters)
{
	__u32 pid, tid;

	if (!counters->start)
		return false;
	if (config.follow)
		return is_followed();
	current_ids(&pid, &tid, config.pid_ns);
	if (pid == config.recorder || (config.pid_ns && !pid))
		return false;
	return !config.cgroup || in_cgroup((const void *)bpf_get_current_task(), config.cgroup);
}

#endif
