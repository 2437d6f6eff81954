// SPDX-License-Identifier: LGPL-2.1
/* A flight recorder over more time than a test can wait for. */
#include "unit.h"

#include "files/tracedat/tracedat.h"
#include "record/plan/rig.h"
#include "record/store/store.h"

#define TICK	    (50 * NSEC_PER_MSEC)
#define TICKS_A_DAY (24 * 3600 * NSEC_PER_SEC / TICK)
/* One sample in ten minutes fits the least history for a week. */
#define TICKS_A_SAMPLE (600 * NSEC_PER_SEC / TICK)
#define SAMPLE_SIZE    48

struct counter {
	struct sf_sink sink;
	u64 samples;
	u64 tallies;
	u64 filtered;
};

static int count(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct counter *counter = container_of(sink, struct counter, sink);

	counter->samples += record->kind == SF_KIND_SAMPLE;
	counter->tallies += record->kind == SF_KIND_TALLY;
	counter->filtered += record->kind == SF_KIND_TALLY ? record->tally.filtered : 0;
	return 0;
}

static void add(struct sf_store *store, struct sf_record record, u64 tick)
{
	struct sf_error err;

	record.event = store->session->events.at[0];
	record.v = (struct sf_values){ .has = SF_HAS_TIME | SF_HAS_CPU,
				       .time = tick * TICK,
				       .cpu = tick % 2 };
	if (store->full) {
		assert_int_equal(sf_store_end(store, record.v.time, &err), 0);
		sf_store_trim(store);
		assert_int_equal(sf_store_begin(store, false, &err), 0);
	}
	assert_int_equal(sf_store_add(store, &record, SAMPLE_SIZE, &err), 0);
}

static void record_days(const char *path, u64 days)
{
	sf_cleanup(rig_free) struct rig *rig =
		rig_new(2, 1ULL << 33, "-e faults --overwrite -m 64K");
	sf_cleanup(sf_outfile_release) struct sf_outfile output = { 0 };
	sf_cleanup(sf_spool_release) struct sf_spool spool = { 0 };
	struct sf_store store;
	struct sf_error err;

	assert_int_equal(rig_plan(rig) || sf_outfile_prepare(&output, path, &err) ||
				 sf_spool_create(&spool, &output, &err),
			 0);
	sf_store_init(&store, &rig->plan.session, &rig->plan, &spool, &output, NULL);
	assert_int_equal(sf_store_begin(&store, false, &err), 0);
	for (u64 tick = 1; tick <= days * TICKS_A_DAY; tick++) {
		add(&store, (struct sf_record){ .kind = SF_KIND_TALLY, .tally.filtered = 10 },
		    tick);
		if (tick % TICKS_A_SAMPLE == 0)
			add(&store, (struct sf_record){ .kind = SF_KIND_SAMPLE }, tick);
	}
	assert_int_equal(sf_store_end(&store, UINT64_MAX, &err), 0);
	sf_store_trim(&store);
	assert_int_equal(sf_store_publish(&store, UINT64_MAX, 0, true, &err), 0);
	sf_store_release(&store);
}

static void a_strict_filter_keeps_a_week_and_its_counts_stay_small(void **state)
{
	char path[] = "/tmp/test-store.XXXXXX";
	sf_cleanup(close) int fd = mkstemp(path);
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	struct counter counter = { .sink.record = count };
	struct sf_error err;

	assert_true(fd >= 0);
	record_days(path, 7);
	assert_int_equal(sf_tracedat_open(path, &source, &err) ||
				 source->read(source, &counter.sink, &err),
			 0);
	unlink(path);
	assert_int_equal(counter.samples, 7 * 24 * 6);
	assert_int_equal(counter.filtered, 7 * TICKS_A_DAY * 10);
	assert_true(counter.tallies < 7 * TICKS_A_DAY / 100);
}

UNIT_MAIN(cmocka_unit_test(a_strict_filter_keeps_a_week_and_its_counts_stay_small))
