/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* The slots of code-tables.h. The recorder makes the map, and gives it to each object. */
#ifndef SF_BPF_SLOTS_H
#define SF_BPF_SLOTS_H

#include "code-tables.h"
#include "kernel.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sf_code_slot);
} code_slots SEC(".maps");

static __always_inline volatile struct sf_code_slot *slot_at(__u32 index)
{
	return bpf_map_lookup_elem(&code_slots, &index);
}

#endif
