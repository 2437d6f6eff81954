// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* Makes a sample of each hit of a uprobe or a kprobe. */
#define STACKS
#include "hit.h"

static __always_inline void sample(void *ctx, __u32 cpu, struct sf_cpu_counters *counters)
{
	struct message message = { .v = { .cpu = cpu, .period = 1 } };
	__u32 verdict;

	message.v.has = (config.reads & ~SF_HAS_ARGS) | fetch_args(ctx, message.v.args);
	read_registers(&message.v, ctx);
	read_task(&message.v, config.reads & OF_TASK & ~config.late);
	if (config.reads & SF_HAS_SPAN)
		look_for_span(&message.v);
	if (config.reads & SF_HAS_TIME)
		set_time(&message.v, counters, bpf_ktime_get_ns());
	verdict = judge(ctx, &message.v, cpu, counters);
	if (verdict == SF_KEEP && !send_values(ctx, &message, cpu, counters))
		count(counters->failed, 1);
	else
		count(counters->verdicts[verdict], 1);
}

SEC("sf_kprobe")
int sf_hit(void *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct sf_cpu_counters *counters = counters_of(cpu);

	if (!counters || !counters->listed || !is_recorded(counters))
		return 0;
	if (!config.copy.sends && !config.code.by_stack) {
		sample(ctx, cpu, counters);
		return 0;
	}
	/* A program that was preempted may be using this CPU's scratch. */
	count(counters->busy, 1);
	if (*(volatile __u64 *)&counters->busy == 1)
		sample(ctx, cpu, counters);
	else
		count(counters->failed, 1);
	count(counters->busy, -1);
	return 0;
}
