// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/drops.h"

static u64 excess(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

/*
 * While other BPF work is under way on a CPU, the kernel drops samples without running our program
 * or counting them. Only the event's own count shows that. Each counter holds back up to a period,
 * and neither a varying period, throttling nor IBS's own discarding leaves a count to compare with.
 */
static u64 estimate_skipped(const struct sf_event_plan *plan, const struct sf_readings *readings,
			    u64 runs)
{
	if (plan->attr.freq || !plan->attr.sample_period || readings->throttles ||
	    plan->spec->raw != SF_RAW_OPAQUE)
		return 0;
	return excess(readings->count / plan->attr.sample_period,
		      runs + readings->lost_samples + readings->instances);
}

static void drops_program(const struct sf_event_plan *plan, const struct sf_readings *readings,
			  struct sf_drops *drops)
{
	u64 runs = readings->kept + readings->rejected + readings->failed + readings->foreign;

	drops->filtered = readings->rejected;
	drops->filtered_duration = readings->rejected_duration;
	/* A ring's LOST records also count what the program failed to send. */
	drops->lost =
		sf_max(readings->failed, plan->path == SF_PATH_PASS ? readings->lost_records : 0);
	if (!readings->final || sf_path_is_hooked(plan->path))
		return;
	drops->lost = readings->failed + excess(readings->kept, readings->seen);
	if (sf_plan_counts_samples(plan))
		drops->lost += excess(readings->count, runs);
	else if (!plan->follows)
		drops->estimated = estimate_skipped(plan, readings, runs);
}

/*
 * Recent kernels count a tracepoint such as sched_wakeup for the woken task too, and take no sample
 * of that. So a tracepoint's count is used only where nothing else tells what it lost.
 */
static bool count_shows_loss(const struct sf_event_plan *plan)
{
	if (plan->spec->class != SF_CLASS_TRACEPOINT)
		return sf_plan_counts_samples(plan);
	return !(plan->attr.read_format & PERF_FORMAT_LOST) && sf_plan_counts_samples(plan);
}

struct sf_drops sf_drops_count(const struct sf_event_plan *plan, const struct sf_readings *readings)
{
	struct sf_drops drops = { .throttled = readings->throttles };

	if (sf_path_uses_bpf(plan->path)) {
		drops_program(plan, readings, &drops);
		drops.lost += readings->lost_samples;
		return drops;
	}
	drops.filtered = excess(readings->twin_count, readings->count);
	/*
	 * Before Linux 5.13, a read() while a child exits may count the child twice, and what has
	 * been written is never taken back. So a kernel without PERF_FORMAT_LOST must say it twice.
	 */
	if (!readings->final && plan->attr.inherit && !(plan->attr.read_format & PERF_FORMAT_LOST))
		drops.filtered = sf_min(drops.filtered, (u64)sf_max(readings->twin_lead_before, 0));
	/* A LOST record comes only with a later write. PERF_FORMAT_LOST gives the rest. */
	drops.lost = sf_max(readings->lost_records, readings->format_lost);
	if (readings->final && count_shows_loss(plan))
		drops.lost = excess(readings->count, readings->seen);
	drops.lost += readings->lost_samples;
	return drops;
}

static u64 advance(u64 *written, u64 now)
{
	u64 change = excess(now, *written);

	*written += change;
	return change;
}

bool sf_drops_advance(struct sf_drops *written, const struct sf_drops *now, struct sf_drops *change)
{
	*change = (struct sf_drops){
		.filtered = advance(&written->filtered, now->filtered),
		.filtered_duration = advance(&written->filtered_duration, now->filtered_duration),
		.lost = advance(&written->lost, now->lost),
		.estimated = advance(&written->estimated, now->estimated),
		.throttled = advance(&written->throttled, now->throttled),
		.enabled = advance(&written->enabled, now->enabled),
		.off_pmu = advance(&written->off_pmu, now->off_pmu),
	};
	return change->filtered || change->filtered_duration || change->lost || change->estimated ||
	       change->throttled || change->enabled;
}
