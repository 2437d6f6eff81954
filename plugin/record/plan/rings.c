// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/rings.h"

#include <event-parse.h>

#include "record/plan/attrs.h"

#define KIB 1024ULL
#define MIB (1024 * KIB)

/* What a ring gets on each CPU while there is room. */
#define SIDE_BAND_RING (1 * MIB)
#define SLOW_RING      (2 * MIB)
#define FAST_RING      (8 * MIB)
#define LARGEST_RING   (2 * FAST_RING)
#define FTRACE_RING    (4 * MIB)
#define AUX_RING       (4 * MIB)

#define LEAST_RING     (16 * KIB)
#define LEAST_AUX_RING (64 * KIB)
/* Intel PT's ordinary ring takes only the few records that tell of the AUX ring. */
#define AUX_RECORDS_PART 8
#define AUX_WAKEUP_PART	 4
/* What a sample has besides its copy of the user stack, unless the kernel's stack is very deep. */
#define SAMPLE_REST (1 * KIB)

/* The most that -g has the kernel itself copy of a stack, and how many such a ring must hold. */
#define PACED_COPY   (32 * KIB)
#define FAST_COPY    (16 * KIB)
#define PACED_COPIES 128
#define FAST_COPIES  256
/* Less than this is of little use, so at a frequency a small ring holds fewer. */
#define SHORT_COPY    (8 * KIB)
#define FEWEST_COPIES 32

/* The budget of all rings that -m does not size is the least of these three. */
#define BUDGET_PER_CPU (64 * MIB)
#define BUDGET_MOST    (1024 * MIB)
#define BUDGET_PART    8 /* of the available memory */
/* With -m, all rings may take this part of it. */
#define ASKED_PART 2
/* The backlog is the more of the first two, within the last. */
#define BACKLOG_LEAST	(256 * MIB)
#define BACKLOG_PER_CPU (8 * MIB)
#define BACKLOG_PART	16

/* In bytes, over all CPUs. */
struct usage {
	u64 all;
	u64 by_default;
	u64 locked;
};

static u64 page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

/*
 * A sample's id can be that of another event on the same occurrence, but the type in a tracepoint's
 * raw data is always its own. What a ring lost must also be known for each event: from
 * PERF_FORMAT_LOST, or from its count. At period 1 there is no throttling to attribute.
 */
static bool may_share(const struct sf_plan *plan, const struct sf_event_plan *event)
{
	return event->spec->class == SF_CLASS_TRACEPOINT && !event->attr.freq &&
	       event->attr.sample_period == 1 &&
	       (plan->host->counts_lost || sf_plan_counts_samples(event));
}

static bool same_layout(const struct sf_event_plan *a, const struct sf_event_plan *b)
{
	return a->layout.sample_type == b->layout.sample_type &&
	       a->layout.sample_stack_user == b->layout.sample_stack_user;
}

static u64 member_key(const struct sf_event_plan *owner, const struct sf_event_plan *event)
{
	return (u64)owner->event->index << 32 | event->event->tracepoint->id;
}

static void share_rings(struct sf_plan *plan)
{
	struct sf_map members = { 0 };

	sf_vec_for_each(event, &plan->events) {
		struct sf_event_plan *owner = plan->events.at;

		event->ring = event->event->index;
		if (!may_share(plan, event))
			continue;
		while (owner != event && (!sf_plan_owns_ring(owner) || !may_share(plan, owner) ||
					  !same_layout(owner, event) ||
					  sf_map_get(&members, member_key(owner, event))))
			owner++;
		sf_map_add(&members, member_key(owner, event), event);
		event->ring = owner->ring;
		if (owner != event)
			owner->shares_ring = event->shares_ring = true;
	}
	sf_map_release(&members, NULL);
}

static u64 ring_that_holds(u64 bytes)
{
	u64 ring = page_size();

	while (ring < bytes)
		ring *= 2;
	return ring;
}

static bool has_copies(const struct sf_event_plan *event)
{
	return event->copies_stack || event->copies_waker || event->layout.sample_stack_user;
}

u64 sf_ring_least(const struct sf_event_plan *event)
{
	if (event->copies_stack || event->copies_waker)
		return ring_that_holds(2ULL * SF_MAX_RECORD);
	return ring_that_holds(
		sf_max(2 * (event->layout.sample_stack_user + SAMPLE_REST), LEAST_RING));
}

static u64 wanted_ring(const struct sf_plan *plan, const struct sf_event_plan *event)
{
	u64 bytes = sf_attrs_is_paced(event) && !has_copies(event) ? SLOW_RING : FAST_RING;

	if (event == sf_plan_side_band(plan))
		return sf_max(SIDE_BAND_RING, sf_min(plan->options->ring_bytes, FAST_RING));
	return event->fields & SF_HAS_STACK ? 2 * bytes : bytes;
}

/* Adds @count buffers to the total. Returns their size: @asked, or else @by_default. */
static u64 take(struct usage *usage, u64 count, u64 asked, u64 by_default)
{
	usage->all += count * (asked ?: by_default);
	usage->by_default += asked ? 0 : count * by_default;
	return asked ?: by_default;
}

/* Likewise for perf's rings, which count as locked memory and have a page of their own in front. */
static u64 take_ring(struct usage *usage, u64 count, u64 asked, u64 by_default)
{
	take(usage, count, 0, page_size());
	usage->locked += count * ((asked ?: by_default) + page_size());
	return take(usage, count, asked, by_default);
}

static u64 count_cpus(const struct sf_plan *plan, const struct sf_event_plan *event)
{
	u64 count = 0;

	sf_cpus_for_each(cpu, &plan->host->present)
		count += sf_plan_covers(plan, event, cpu);
	return count;
}

static void size_aux(struct sf_plan *plan, struct sf_event_plan *event, u64 cap,
		     struct usage *usage)
{
	u64 cpus = count_cpus(plan, event), bytes = sf_max(sf_min(AUX_RING, cap), LEAST_AUX_RING);

	event->ring_bytes = take_ring(usage, cpus, plan->options->ring_bytes,
				      ring_that_holds(bytes / AUX_RECORDS_PART));
	plan->aux.ring_bytes = take(usage, cpus, plan->options->aux_bytes, bytes);
	usage->locked += cpus * plan->aux.ring_bytes;
	event->attr.aux_watermark = plan->aux.ring_bytes / AUX_WAKEUP_PART;
}

/* A flight recorder's -m is the size of its history: a small one must not cause loss. */
static void size_event(struct sf_plan *plan, struct sf_event_plan *event, u64 cap,
		       struct usage *usage)
{
	const struct sf_record_options *options = plan->options;
	bool samples = event != sf_plan_side_band(plan);
	/* Where little may be locked, copies of stacks need it more than the side band does. */
	u64 most = !samples && has_copies(plan->events.at) ? cap / 2 : cap;
	u64 bytes = sf_max(sf_min(wanted_ring(plan, event), most), sf_ring_least(event));
	u64 cpus = count_cpus(plan, event);

	event->ring_bytes = take_ring(
		usage, cpus, samples && !options->overwrite ? options->ring_bytes : 0, bytes);
	if (samples && options->overwrite)
		event->history_bytes = options->ring_bytes ?: bytes;
}

static void size_ftrace(struct sf_plan *plan, u64 cap, struct usage *usage)
{
	const struct sf_record_options *options = plan->options;
	u64 bytes = sf_min(FTRACE_RING, cap);

	/* The kernel gives every CPU this buffer, traced or not. */
	plan->rings.ftrace = take(usage, sf_cpus_count(&plan->host->present),
				  options->overwrite ? 0 : options->ring_bytes, bytes);
	if (options->overwrite)
		plan->rings.ftrace_history = options->ring_bytes ?: bytes;
}

/* Sizes every ring, and lets none that -m does not size be larger than @cap. */
static struct usage size_rings(struct sf_plan *plan, u64 cap)
{
	struct usage usage = { 0 };

	sf_vec_for_each(event, &plan->events) {
		if (event->spec == plan->aux.spec)
			size_aux(plan, event, cap, &usage);
		else if (sf_plan_owns_ring(event))
			size_event(plan, event, cap, &usage);
	}
	if (plan->options->traces.count)
		size_ftrace(plan, cap, &usage);
	return usage;
}

static u64 mib(u64 bytes)
{
	return sf_round_up(bytes, MIB) / MIB;
}

static int check_usage(const struct sf_plan *plan, struct usage usage, struct sf_error *err)
{
	const struct sf_host *host = plan->host;
	const char *less =
		usage.all > usage.by_default ? "use a smaller -m" : "record fewer events or CPUs";
	u64 budget = sf_min(sf_cpus_count(&host->present) * BUDGET_PER_CPU, BUDGET_MOST);

	budget = sf_min(budget, host->memory / BUDGET_PART);
	if (usage.locked > host->lockable)
		return sf_fail(
			err, -ENOMEM,
			"the rings need %llu KiB of locked memory, and you may lock %llu KiB; %s, or raise ulimit -l or kernel.perf_event_mlock_kb",
			usage.locked / KIB, host->lockable / KIB, less);
	if (usage.all > host->memory / ASKED_PART)
		return sf_fail(
			err, -ENOMEM,
			"the rings of all events and CPUs would take %llu MiB, which is more than half of the %llu MiB of available memory; %s",
			mib(usage.all), mib(host->memory), less);
	if (usage.by_default > budget)
		return sf_fail(
			err, -ENOMEM,
			"even the smallest rings would take %llu MiB, and the default allows %llu MiB; record fewer events or CPUs, or set their size with -m",
			mib(usage.by_default), mib(budget));
	return 0;
}

static int check_samples_fit(const struct sf_plan *plan, struct sf_error *err)
{
	sf_vec_for_each(event, &plan->events) {
		u64 stack = event->layout.sample_stack_user;
		u64 ring = plan->events.at[event->ring].ring_bytes;

		if (stack && ring < stack + SAMPLE_REST && event->graph == SF_CALL_GRAPH_DWARF)
			return sf_fail_usage(
				err,
				"-m gives %s a ring of %llu KiB, which cannot hold one sample with its %llu bytes of stack; use -m %lluK or more, or a smaller size in --call-graph",
				event->spec->name, ring / KIB, stack, sf_ring_least(event) / KIB);
	}
	return 0;
}

/*
 * Without a program, every sample takes the whole size of its copy from the ring, however short its
 * stack is. So -g copies as much as leaves the recorder time to drain, which may be nothing.
 */
static u64 copy_size(const struct sf_event_plan *event, u64 ring)
{
	if (!sf_attrs_is_paced(event))
		return ring < FAST_COPIES * SHORT_COPY ? 0 : sf_min(ring / FAST_COPIES, FAST_COPY);
	return sf_max(sf_min(ring / PACED_COPIES, PACED_COPY),
		      sf_min(ring / FEWEST_COPIES, SHORT_COPY));
}

static void set_copy_size(struct perf_event_attr *attr, u64 size)
{
	attr->sample_stack_user = size;
	if (size)
		return;
	attr->sample_type &= ~(u64)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	attr->sample_regs_user = 0;
}

static void size_copies(struct sf_plan *plan)
{
	bool told = false;

	sf_vec_for_each(event, &plan->events) {
		u64 ring = plan->events.at[event->ring].ring_bytes, size = copy_size(event, ring);

		if (event->graph != SF_CALL_GRAPH_WHOLE || !event->layout.sample_stack_user)
			continue;
		set_copy_size(&event->layout, size);
		if (event->attr.sample_stack_user)
			set_copy_size(&event->attr, size);
		if (size < FAST_COPY && !told)
			sf_note("the ring of %s has only %llu KiB, so -g copies %llu bytes of each stack and then needs frame pointers; for more, raise -m or ulimit -l",
				event->spec->name, ring / KIB, size);
		told |= size < FAST_COPY;
	}
}

int sf_rings_plan(struct sf_plan *plan, struct sf_error *err)
{
	u64 backlog = sf_cpus_count(&plan->host->present) * BACKLOG_PER_CPU;
	int ret = -ENOMEM;

	plan->rings.backlog =
		sf_min(sf_max(backlog, BACKLOG_LEAST), plan->host->memory / BACKLOG_PART);
	share_rings(plan);
	for (u64 cap = LARGEST_RING; ret && cap >= LEAST_RING; cap /= 2) {
		struct usage usage = size_rings(plan, cap);

		plan->rings.total = usage.all;
		ret = check_usage(plan, usage, err);
	}
	if (!ret)
		size_copies(plan);
	return ret ?: check_samples_fit(plan, err);
}
