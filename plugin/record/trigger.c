// SPDX-License-Identifier: LGPL-2.1
#include "record/trigger.h"

#include "record/decode.h"
#include "symbols/machine.h"

/* A record must pass its event's own filter before it can match. */
struct tests {
	struct sf_bound_filter *own;
	struct sf_bound_filter *trigger;
};

struct sf_trigger {
	struct sf_sink sink;
	struct sf_source source;
	struct sf_decoder decoder;
	struct sf_spool *spool;
	SF_VEC(struct tests) tests; /* by event index */
	struct sf_feed feed;
	const struct sf_origin *origin;
	u64 fired;
};

static bool passes(struct sf_trigger *trigger, struct sf_bound_filter *filter,
		   struct sf_record *record)
{
	if (!filter)
		return true;
	sf_machine_resolve(trigger->source.machine, record, sf_bound_filter_needs(filter));
	return sf_bound_filter_test(filter, record) == SF_KEEP;
}

static int test_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sf_trigger *trigger = container_of(sink, struct sf_trigger, sink);
	const struct tests *tests = &trigger->tests.at[record->event->index];
	u64 start = trigger->origin->start;

	record->v.elapsed = record->v.time > start ? record->v.time - start : 0;
	if (sf_kind_is_data(record->kind) && tests->trigger &&
	    passes(trigger, tests->trigger, record) && passes(trigger, tests->own, record)) {
		trigger->fired = record->v.time;
		trigger->spool->frozen_at = record->v.time;
	}
	return 0;
}

static void observe(void *context, int source, int cpu, const void *record)
{
	struct sf_trigger *trigger = context;
	struct sf_error ignored; /* the finish reads the same record, and reports it */

	if (trigger->fired)
		return;
	if (trigger->feed.source != source || trigger->feed.cpu != cpu)
		trigger->feed = (struct sf_feed){ source, cpu };
	sf_decoder_take(&trigger->decoder, &trigger->feed, record, &trigger->sink, &ignored);
}

int sf_trigger_open(struct sf_trigger **result, const struct sf_plan *plan, struct sf_spool *spool,
		    struct sf_error *err)
{
	struct sf_trigger *trigger = *result = sf_new(struct sf_trigger);
	int ret = sf_decoder_open(&trigger->decoder, &trigger->source, spool, true, err);

	trigger->spool = spool;
	trigger->origin = &plan->session.origin;
	trigger->sink.record = test_record;
	for (size_t i = 0; !ret && i < trigger->source.session.events.count; i++) {
		const struct sf_event *event = trigger->source.session.events.at[i];
		const struct sf_filter *own =
			i < plan->events.count ? plan->events.at[i].filter : NULL;
		struct tests *tests = sf_vec_add(&trigger->tests);

		if (sf_kind_is_data(event->kind))
			ret = sf_filter_bind(plan->trigger, event, SF_BIND_FILE, &tests->trigger,
					     err);
		if (!ret && own)
			ret = sf_filter_bind(own, event, SF_BIND_FILE, &tests->own, err);
	}
	if (ret)
		return ret;
	spool->observer = observe;
	spool->observer_context = trigger;
	return 0;
}

void sf_trigger_free(struct sf_trigger *trigger)
{
	if (!trigger)
		return;
	trigger->spool->observer = NULL;
	sf_vec_for_each(tests, &trigger->tests) {
		sf_bound_filter_free(tests->own);
		sf_bound_filter_free(tests->trigger);
	}
	free(trigger->tests.at);
	sf_decoder_release(&trigger->decoder);
	free(trigger);
}

u64 sf_trigger_fired(const struct sf_trigger *trigger)
{
	return trigger ? trigger->fired : 0;
}
