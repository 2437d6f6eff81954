// SPDX-License-Identifier: LGPL-2.1
/* The expected values are those of the record page's RINGS, and the paths of architecture.txt. */
#include "record/plan/rig.h"
#include "unit.h"

#define assert_says(rig, words) assert_non_null(strstr((rig)->err.text, words))

static void add_tracepoints(struct rig *rig, int count)
{
	for (int id = 1; id <= count; id++)
		rig_add_tracepoint(&rig->options.events, "probe", id);
}

/* Adds up what the recorder would map and allocate, for a plan that covers all CPUs. */
static u64 bytes_of(const struct sf_plan *plan)
{
	u64 bytes = plan->rings.ftrace;

	sf_vec_for_each(event, &plan->events)
		if (event->ring_bytes)
			bytes += event->ring_bytes + sysconf(_SC_PAGESIZE);
	return bytes * plan->host->nr_cpus;
}

static void each_event_takes_the_cheapest_path_that_can_serve_it(void **state)
{
	static const struct {
		const char *options;
		bool bpf;
		enum sf_path path;
	} cases[] = {
		{ "-e page-faults", true, SF_PATH_PLAIN },
		{ "-e page-faults --filter addr>1 -g", true, SF_PATH_EMIT },
		{ "-e page-faults --filter addr>1 --phys-data", true, SF_PATH_PASS },
		{ "-e page-faults --filter addr>1", false, SF_PATH_PLAIN },
		{ "-e offcpu", true, SF_PATH_OFFCPU },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sf_cleanup(rig_free) struct rig *rig = rig_new(2, 8 * GIB, cases[i].options);

		rig->host.bpf = cases[i].bpf;
		assert_int_equal(rig_plan(rig), 0);
		assert_int_equal(rig->plan.events.at[0].path, cases[i].path);
	}
}

static void a_ring_has_its_full_size_while_there_is_room(void **state)
{
	static const struct {
		const char *options;
		u64 bytes;
	} cases[] = {
		{ "-e cpu-clock", 2 * MIB },
		{ "-e cpu-clock -g", 16 * MIB },
		{ "-e page-faults -c 1", 8 * MIB },
		{ "-e page-faults -c 1 -g", 16 * MIB },
		{ "-e cpu-clock -m 300M", 512 * MIB },
		{ "-e cpu-clock -m 64K --overwrite", 2 * MIB },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sf_cleanup(rig_free) struct rig *rig = rig_new(2, 8 * GIB, cases[i].options);

		assert_int_equal(rig_plan(rig), 0);
		assert_int_equal(rig->plan.events.at[0].ring_bytes, cases[i].bytes);
	}
}

static void the_default_rings_stay_in_their_budget_on_any_machine(void **state)
{
	static const char *const options[] = { "-e cs -g", "-e cs -c 2 -g", "-e cs --overwrite" };

	for (u32 cpus = 1; cpus <= 256; cpus *= 4) {
		for (u64 memory = cpus * 256 * MIB; memory <= cpus * 16 * GIB; memory *= 8) {
			for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
				sf_cleanup(rig_free) struct rig *rig =
					rig_new(cpus, memory, options[i]);
				u64 budget = sf_min(sf_min(cpus * 64 * MIB, GIB), memory / 8);

				add_tracepoints(rig, 40);
				assert_int_equal(rig_plan(rig), 0);
				assert_int_equal(rig->plan.rings.total, bytes_of(&rig->plan));
				assert_true(rig->plan.rings.total <= budget);
				assert_true(rig->plan.rings.total >
					    sf_min(budget / 3, cpus * 8 * MIB));
			}
		}
	}
}

static void rings_shrink_to_what_may_be_locked(void **state)
{
	sf_cleanup(rig_free) struct rig *rig = rig_new(2, 8 * GIB, "-e cpu-clock -g");

	rig->host.lockable = 2 * (512 * KIB + sysconf(_SC_PAGESIZE));
	assert_int_equal(rig_plan(rig), 0);
	assert_in_range(bytes_of(&rig->plan), rig->host.lockable / 2, rig->host.lockable);
}

static void what_cannot_fit_is_refused_with_its_remedy(void **state)
{
	sf_cleanup(rig_free) struct rig *asked = rig_new(4, 4 * GIB, "-e cs -m 512M");
	sf_cleanup(rig_free) struct rig *one_cpu = rig_new(4, 4 * GIB, "-e cs -m 512M -C 1");
	sf_cleanup(rig_free) struct rig *many = rig_new(256, 512 * GIB, "-e cs -c 2");

	assert_int_equal(rig_plan(asked), -ENOMEM);
	assert_says(asked, "smaller -m");
	assert_int_equal(rig_plan(one_cpu), 0);
	add_tracepoints(many, 700);
	assert_int_equal(rig_plan(many), -ENOMEM);
	assert_says(many, "fewer events");
}

static void only_tracepoints_that_can_be_told_apart_share_a_ring(void **state)
{
	for (int counts_lost = 0; counts_lost <= 1; counts_lost++) {
		sf_cleanup(rig_free) struct rig *rig = rig_new(2, 8 * GIB, "-e cs,faults -c 1");
		struct sf_event_specs *specs = &rig->options.events;
		const u32 rings[] = { 0, 1, 2, 2, 4, 5, 6, counts_lost ? 2 : 7 };

		rig_add_tracepoint(specs, "first", 1);
		rig_add_tracepoint(specs, "second", 2);
		rig_add_tracepoint(specs, "first", 1);
		rig_add_tracepoint(specs, "with_stack", 3);
		specs->at[5].call_graph = SF_CALL_GRAPH_FP;
		rig_add_tracepoint(specs, "every_other", 4);
		specs->at[6].attr.sample_period = 2;
		rig_add_tracepoint(specs, "sched_stat_runtime", 5);
		rig->host.counts_lost = counts_lost;
		assert_int_equal(rig_plan(rig), 0);
		for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
			assert_int_equal(rig->plan.events.at[i].ring, rings[i]);
	}
}

UNIT_MAIN(cmocka_unit_test(each_event_takes_the_cheapest_path_that_can_serve_it),
	  cmocka_unit_test(a_ring_has_its_full_size_while_there_is_room),
	  cmocka_unit_test(the_default_rings_stay_in_their_budget_on_any_machine),
	  cmocka_unit_test(rings_shrink_to_what_may_be_locked),
	  cmocka_unit_test(what_cannot_fit_is_refused_with_its_remedy),
	  cmocka_unit_test(only_tracepoints_that_can_be_told_apart_share_a_ring))
