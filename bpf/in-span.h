/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* Whether the current thread may have a span open. A recording's programs share the map. */
#ifndef SF_BPF_IN_SPAN_H
#define SF_BPF_IN_SPAN_H

#include "kernel.h"
#include "probe.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sf_span_slot);
} span_slots SEC(".maps");

static __always_inline struct sf_span_slot *span_slot(__u32 index)
{
	return bpf_map_lookup_elem(&span_slots, &index);
}

static __always_inline __u32 current_span_slot(void)
{
	return (__u32)bpf_get_current_pid_tgid() % SF_SPAN_SLOTS;
}

/* Takes SF_HAS_SPAN from @v if it has none. */
static __always_inline void look_for_span(struct sf_values *v)
{
	const struct sf_span_slot *slot = span_slot(current_span_slot());

	if (!slot || !slot->open)
		v->has &= ~SF_HAS_SPAN;
}

#endif
