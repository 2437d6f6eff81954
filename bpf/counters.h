/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* One event's rings and counts. The recorder sizes both maps to the number of CPUs. */
#ifndef SF_BPF_COUNTERS_H
#define SF_BPF_COUNTERS_H

#include "kernel.h"
#include "messages.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/*
 * BPF_F_MMAPABLE, because a lookup through bpf() raises bpf_prog_active, and the kernel then skips
 * our programs.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct sf_cpu_counters);
} cpu_counters SEC(".maps");

static __always_inline struct sf_cpu_counters *counters_of(__u32 cpu)
{
	return bpf_map_lookup_elem(&cpu_counters, &cpu);
}

static __always_inline bool send(void *ctx, void *data, __u64 size)
{
	return !bpf_perf_event_output(ctx, &rings, BPF_F_CURRENT_CPU, data, size);
}

static __always_inline void set_time(struct sf_values *v, const struct sf_cpu_counters *counters,
				     __u64 now)
{
	v->time = now;
	v->elapsed = now > counters->start ? now - counters->start : 0;
}

#endif
