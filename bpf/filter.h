/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* The call that runs the user's filter. */
#ifndef SF_BPF_FILTER_H
#define SF_BPF_FILTER_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "values.h"

/*
 * sf_bpf_load() replaces this body with the compiled filter. For that, the program must be in one
 * of the sections sf_perf_event, sf_raw_tp, sf_tracepoint, sf_fentry and sf_kprobe.
 */
static __attribute__((noinline, unused)) __u32 sf_filter(const struct sf_values *values)
{
	__u32 verdict;

	asm volatile("%0 = 0" : "=r"(verdict) : "r"(values) : "memory");
	return verdict;
}

#endif
