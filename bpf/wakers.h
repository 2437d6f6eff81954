/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * A waker's stack must be copied at the wakeup, before the filter has seen the wait. Each CPU keeps
 * its latest copies, as whole messages, until the woken tasks run.
 */
#ifndef SF_BPF_WAKERS_H
#define SF_BPF_WAKERS_H

#include "stack.h"

#define WAKERS_SIZE (512 * 1024U)
#define MAX_MESSAGE (OFFSET_MASK + 1)

struct wakers {
	__u64 position; /* bytes so far. A message may run on past the end of WAKERS_SIZE */
	__u8 bytes[WAKERS_SIZE + MAX_MESSAGE];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wakers);
} wakers SEC(".maps");

static __always_inline void copy_waker(struct sf_thread_state *thread, __u32 cpu, __u32 index)
{
	struct wakers *own = bpf_map_lookup_elem(&wakers, &cpu);
	struct scratch *s = scratch_of(index);
	__u32 *tag;
	__u64 size, position;

	if (!own || !s)
		return;
	sf_copy_stack(index);
	tag = head_of(s, sizeof(*tag));
	*tag = SF_TAG_WAKER;
	size = message_size(s, sizeof(*tag)) & OFFSET_MASK;
	position = own->position;
	/* The position moves first, so that a reader can tell what may have been overwritten. */
	__sync_fetch_and_add(&own->position, size);
	bpf_probe_read_kernel(own->bytes + position % WAKERS_SIZE, size, tag);
	thread->copy_position = position;
	thread->copy_cpu = cpu;
	thread->copy_size = size;
}

/* Returns whether the copy went out, and was still intact afterwards. */
static __always_inline bool send_waker(void *ctx, const struct sf_thread_state *thread)
{
	__u32 cpu = thread->copy_cpu, size = thread->copy_size;
	struct wakers *from = bpf_map_lookup_elem(&wakers, &cpu);
	__u64 position = thread->copy_position;

	/* With half the room to spare, not even the tag is likely to change on the way. */
	if (!from || !size || from->position - position > WAKERS_SIZE / 2)
		return false;
	return send(ctx, from->bytes + position % WAKERS_SIZE, size & OFFSET_MASK) &&
	       *(volatile __u64 *)&from->position - position <= WAKERS_SIZE;
}

#endif
