// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* Makes a sample of each hit of a uprobe or a kprobe. */
#define STACKS
#define SPARES SF_SPARE_SCRATCHES
#include "hit.h"

static __always_inline void read_values(void *ctx, struct sf_values *v,
					const struct sf_cpu_counters *counters)
{
	v->has = (config.reads & ~SF_HAS_ARGS) | fetch_args(ctx, v->args);
	read_registers(v, ctx);
	read_task(v, config.reads & OF_TASK & ~config.late);
	if (config.reads & SF_HAS_SPAN)
		look_for_span(v);
	if (config.reads & SF_HAS_TIME)
		set_time(v, counters, bpf_ktime_get_ns());
}

/* Returns the counter that the hit belongs in. */
static __always_inline __u64 *sample(void *ctx, struct message *message, __u32 cpu,
				     struct sf_cpu_counters *counters)
{
	__u32 verdict = judge(ctx, &message->v, cpu, counters);

	if (verdict == SF_KEEP && !send_values(ctx, message, cpu, counters))
		return &counters->failed;
	return &counters->verdicts[verdict];
}

SEC("sf_kprobe")
int sf_hit(void *ctx)
{
	__u32 cpu = bpf_get_smp_processor_id(), verdict = SF_KEEP;
	struct sf_cpu_counters *counters = counters_of(cpu);
	struct message message = { .v = { .cpu = cpu, .period = 1 } };
	bool uses_scratch = config.copy.sends || config.code.by_stack;
	__u64 *counter, *users;

	keep_own_stack(ctx);
	if (!counters || !counters->listed || !is_recorded(counters))
		return 0;
	read_values(ctx, &message.v, counters);
	if (uses_scratch)
		verdict = sf_filter(&message.v) % SF_VERDICTS;
	if (verdict != SF_KEEP) {
		count(counters->verdicts[verdict], 1);
		return 0;
	}
	/* A run that was preempted may be using this CPU's scratch. */
	users = &counters->busy;
	if (uses_scratch && *(volatile __u64 *)users) {
		__u32 index = (__u32)bpf_get_current_pid_tgid() % SPARES;
		struct scratch *spare = scratch_of(index);

		if (!spare)
			return 0;
		users = &spare->users;
		cpu = SPARE | index;
	}
	if (uses_scratch)
		count(*users, 1);
	if (uses_scratch && *(volatile __u64 *)users != 1)
		counter = &counters->failed;
	else
		counter = sample(ctx, &message, cpu, counters);
	count(*counter, 1);
	if (uses_scratch)
		count(*users, -1);
	return 0;
}
