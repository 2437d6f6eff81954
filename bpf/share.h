/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * Writing a stack to the ring costs several times as much as comparing it, and its outer part is
 * mostly that of the sample before. So a CPU uses two scratches in turn, and sends only what
 * differs.
 */
#ifndef SF_BPF_SHARE_H
#define SF_BPF_SHARE_H

#include "stack.h"

#define SHARE_WORDS 32U
#define SHARE_STEP  (SHARE_WORDS * sizeof(__u64))
#define SHARE_STEPS 8U
/*
 * If the recorder has missed a copy, as when a CPU went offline, it waits no longer for a full one.
 */
#define FULL_EVERY 256U

#ifndef SPARES
#define SPARES 0
#endif
/* With this bit, what stands for a CPU is the number of a spare scratch. */
#define SPARE (1U << 31)

static __always_inline bool is_spare(__u32 cpu)
{
	return SPARES && cpu & SPARE;
}

static __always_inline __u32 next_scratch(__u32 cpu, const struct sf_cpu_counters *counters)
{
	if (is_spare(cpu))
		return cpu & ~SPARE;
	return SPARES + (config.copy.shares ? 2 * cpu + counters->copies % 2 : cpu);
}

static __always_inline const volatile __u64 *step_below(const struct scratch *s, __u64 shared)
{
	__u64 offset = s->copy.size - shared - SHARE_STEP;

	opaque(offset);
	return (const __u64 *)(s->bytes + (offset & OFFSET_MASK & ~7U));
}

/* Adds to what the copy at @index shares with the other one. Returns whether there may be more. */
verified_once int sf_share_steps(__u32 index)
{
	struct scratch *s = scratch_of(index), *last = scratch_of(index ^ 1);

	if (!s || !last)
		return 0;
	for (__u32 step = 0; step < SHARE_STEPS; step++) {
		__u64 shared = *(volatile __u32 *)&s->copy.shared, differs = 0;
		const volatile __u64 *ours, *theirs;

		if (shared + SHARE_STEP > s->copy.size || shared + SHARE_STEP > last->copy.size)
			return 0;
		ours = step_below(s, shared);
		theirs = step_below(last, shared);
#pragma unroll
		for (__u32 i = 0; i < SHARE_WORDS; i++) {
			differs |= ours[i] ^ theirs[i];
			opaque(differs);
		}
		if (differs)
			return 0;
		s->copy.shared = shared + SHARE_STEP;
	}
	return 1;
}

verified_once int sf_share_copy(__u32 index, __u32 sequence)
{
	struct scratch *s = scratch_of(index), *last = scratch_of(index ^ 1);

	if (!s || !last)
		return 0;
	s->copy.sequence = sequence;
	s->copy.shared = 0;
	if (!(sequence % FULL_EVERY) || s->copy.nr_records || (s->copy.size | last->copy.size) % 8)
		return 0;
	for (__u32 i = 0; i <= SF_COPY_BYTES / SHARE_STEP / SHARE_STEPS && sf_share_steps(index);
	     i++)
		;
	return 0;
}

#endif
