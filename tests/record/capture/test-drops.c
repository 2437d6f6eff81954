// SPDX-License-Identifier: LGPL-2.1
/* The loss arithmetic. Each case tells a story whose true numbers are in its comment. */
#include "record/capture/drops.h"
#include "record/plan/rig.h"
#include "unit.h"

#define FILTERED "--filter addr>1"

static void assert_drops(const struct sf_event_plan *event, struct sf_readings readings,
			 u64 filtered, u64 lost, u64 estimated)
{
	struct sf_drops drops = sf_drops_count(event, &readings);

	assert_int_equal(drops.filtered, filtered);
	assert_int_equal(drops.lost, lost);
	assert_int_equal(drops.estimated, estimated);
}

static void assert_planned(const char *options, struct sf_readings readings, u64 filtered, u64 lost,
			   u64 estimated)
{
	sf_cleanup(rig_free) struct rig *rig = rig_new(2, GIB, options);

	assert_int_equal(rig_plan(rig), 0);
	assert_drops(rig->plan.events.at, readings, filtered, lost, estimated);
}

/* Of 1,000 faults the kernel skips 50, the program drops 600, fails to send 30, and sends 320. */
static void at_period_1_every_occurrence_is_kept_filtered_or_lost(void **state)
{
	struct sf_readings readings = { .count = 1000,
					.rejected = 600,
					.failed = 30,
					.kept = 320,
					.seen = 320,
					.lost_records = 30 };

	assert_planned("-e page-faults " FILTERED, readings, 600, 30, 0);
	readings.final = true;
	assert_planned("-e page-faults " FILTERED, readings, 600, 80, 0);
}

/* The program passes 400 of 1,000, and the ring takes 320. LOST records have told of 50 so far. */
static void a_passed_sample_that_never_came_is_lost(void **state)
{
	struct sf_readings readings = {
		.count = 1000, .rejected = 600, .kept = 400, .seen = 320, .lost_records = 50
	};

	assert_planned("-e page-faults --phys-data " FILTERED, readings, 600, 50, 0);
	readings.final = true;
	assert_planned("-e page-faults --phys-data " FILTERED, readings, 600, 80, 0);
}

/*
 * 10,000 faults at period 10 are 1,000 samples, less one for each of 4 tasks. The program ran 900.
 */
static void at_a_longer_period_the_skipped_are_an_estimate(void **state)
{
	struct sf_readings readings = { .count = 10000,
					.instances = 4,
					.rejected = 800,
					.kept = 100,
					.seen = 100,
					.final = true };

	assert_planned("-e page-faults -c 10 " FILTERED, readings, 800, 0, 96);
	assert_planned("-e page-faults -F 100 " FILTERED, readings, 800, 0, 0);
	readings.instances = 200;
	assert_planned("-e page-faults -c 10 " FILTERED, readings, 800, 0, 0);
	readings.instances = 4;
	readings.throttles = 1;
	assert_planned("-e page-faults -c 10 " FILTERED, readings, 800, 0, 0);
}

/* The ring lost 70, and the last 30 of them after its final LOST record. */
static void loss_is_not_counted_twice_when_two_sources_tell_of_it(void **state)
{
	struct sf_readings readings = {
		.count = 1000, .seen = 930, .lost_records = 40, .format_lost = 70, .final = true
	};

	assert_planned("-e cpu-clock", readings, 0, 70, 0);
	readings.format_lost = 0;
	assert_planned("-e page-faults -c 1", readings, 0, 70, 0);
}

/* It fires 500 times, and 200 pass ftrace's filter. The ring takes 150. */
static void a_tracepoints_twin_tells_what_was_filtered(void **state)
{
	for (int counts_lost = 0; counts_lost <= 1; counts_lost++) {
		sf_cleanup(rig_free) struct rig *rig = rig_new(2, GIB, "--filter tid>1 -e cs");
		struct sf_readings readings = { .twin_count = 500,
						.count = 200,
						.seen = 150,
						.format_lost = counts_lost ? 50 : 0,
						.final = true };

		rig_add_tracepoint(&rig->options.events, "probe", 1);
		rig->host.counts_lost = counts_lost;
		assert_int_equal(rig_plan(rig), 0);
		assert_drops(&rig->plan.events.at[1], readings, 300, 50, 0);
	}
}

/* The filter has dropped 300. One read() counts a child with 200 of them twice. */
static void an_old_kernels_passing_excess_is_not_believed(void **state)
{
	sf_cleanup(rig_free) struct rig *rig = rig_new(2, GIB, "--filter tid>1 -e cs");
	struct sf_readings readings = {
		.twin_count = 700, .count = 200, .seen = 200, .twin_lead_before = 300
	};

	rig_add_tracepoint(&rig->options.events, "probe", 1);
	rig->host.counts_lost = false;
	assert_int_equal(rig_plan(rig), 0);
	rig->plan.events.at[1].attr.inherit = 1;
	assert_drops(&rig->plan.events.at[1], readings, 300, 0, 0);
	readings.twin_count = 500;
	readings.twin_lead_before = 500;
	assert_drops(&rig->plan.events.at[1], readings, 300, 0, 0);
}

static void what_has_been_written_is_never_taken_back(void **state)
{
	struct sf_drops written = { 0 }, change;

	assert_true(sf_drops_advance(&written, &(struct sf_drops){ .filtered = 10 }, &change));
	assert_false(sf_drops_advance(&written, &(struct sf_drops){ .filtered = 8 }, &change));
	assert_true(sf_drops_advance(&written, &(struct sf_drops){ .filtered = 11, .lost = 2 },
				     &change));
	assert_int_equal(change.filtered, 1);
	assert_int_equal(change.lost, 2);
}

UNIT_MAIN(cmocka_unit_test(at_period_1_every_occurrence_is_kept_filtered_or_lost),
	  cmocka_unit_test(a_passed_sample_that_never_came_is_lost),
	  cmocka_unit_test(at_a_longer_period_the_skipped_are_an_estimate),
	  cmocka_unit_test(loss_is_not_counted_twice_when_two_sources_tell_of_it),
	  cmocka_unit_test(a_tracepoints_twin_tells_what_was_filtered),
	  cmocka_unit_test(an_old_kernels_passing_excess_is_not_believed),
	  cmocka_unit_test(what_has_been_written_is_never_taken_back))
