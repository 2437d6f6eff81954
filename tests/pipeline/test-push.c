// SPDX-License-Identifier: LGPL-2.1
/* A pipeline that is pushed, with no source to read, has true counts at each flush. */
#include "filter/filter.h"
#include "pipeline/pipeline.h"
#include "unit.h"

struct witness {
	struct sf_sink sink;
	u64 samples;
	u64 filtered;
	int flushes;
	int finishes;
};

static int take(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct witness *witness = container_of(sink, struct witness, sink);

	witness->samples += record->kind == SF_KIND_SAMPLE;
	witness->filtered += record->kind == SF_KIND_TALLY ? record->tally.filtered : 0;
	return 0;
}

static int flush(struct sf_sink *sink, struct sf_error *err)
{
	container_of(sink, struct witness, sink)->flushes++;
	return 0;
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	container_of(sink, struct witness, sink)->finishes++;
	return 0;
}

/* Addresses 0 to 9, a nanosecond apart, so that no tally falls due by itself. */
static void push_ten(struct sf_pipeline *pipeline, struct sf_event *event, u64 start)
{
	struct sf_error err;

	for (u64 i = 0; i < 10; i++) {
		struct sf_record record = {
			.v = { .has = event->fields, .time = start + i, .addr = i },
			.kind = SF_KIND_SAMPLE,
			.event = event,
		};

		assert_int_equal(sf_pipeline_push(pipeline, &record, &err), 0);
	}
}

static void each_flush_brings_the_counts_up_to_date(void **state)
{
	struct witness witness = { .sink = { .record = take, .flush = flush, .finish = finish } };
	struct sf_source source = { 0 };
	struct sf_event *event = sf_session_add_event(&source.session, "faults", SF_KIND_SAMPLE);
	struct sf_pipeline_options options = { .source = &source, .sink = &witness.sink };
	struct sf_pipeline *pipeline;
	struct sf_filter *filter = NULL;
	struct sf_error err;

	event->fields = SF_HAS_TIME | SF_HAS_ADDR;
	assert_int_equal(sf_filter_parse(&filter, "addr < 3", &err), 0);
	options.filter = filter;
	assert_int_equal(sf_pipeline_open(&options, &pipeline, &err), 0);
	for (u64 round = 1; round <= 3; round++) {
		push_ten(pipeline, event, 10 * round);
		assert_int_equal(sf_pipeline_flush(pipeline, &err), 0);
		assert_int_equal(witness.flushes, round);
		assert_int_equal(witness.samples, 3 * round);
		assert_int_equal(witness.filtered, 7 * round);
		assert_int_equal(event->total.kept, 3 * round);
		assert_int_equal(event->total.filtered, 7 * round);
	}
	assert_int_equal(witness.finishes, 0);
	assert_int_equal(sf_pipeline_finish(pipeline, false, &err), 0);
	assert_int_equal(witness.finishes, 1);
	assert_int_equal(witness.filtered, 21);
	sf_pipeline_free(pipeline);
	sf_filter_free(filter);
	sf_session_release(&source.session);
}

UNIT_MAIN(cmocka_unit_test(each_flush_brings_the_counts_up_to_date))
