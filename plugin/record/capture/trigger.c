// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/trigger.h"

#include "base/heap.h"
#include "files/spool/decode.h"
#include "symbols/machine.h"

/* A record must pass its event's own filter before it can match. */
struct tests {
	struct sf_bound_filter *own;
	struct sf_bound_filter *trigger;
};

/* What one stream was given, and the trigger has not yet tested. */
struct queue {
	struct sf_stream *stream;
	struct sf_feed feed;
	struct sf_out records;
	size_t next; /* the offset of the first */
	u64 time;    /* of the latest that had one */
};

struct sf_trigger {
	struct sf_sink sink;
	struct sf_source source;
	struct sf_decoder decoder;
	struct sf_spool *spool;
	SF_VEC(struct tests) tests; /* by event index */
	struct sf_map queues;	    /* by stream */
	struct sf_heap heap;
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
	    passes(trigger, tests->trigger, record) && passes(trigger, tests->own, record))
		trigger->fired = record->v.time;
	return 0;
}

static void enqueue(void *context, struct sf_stream *stream, int source, int cpu,
		    const void *records, size_t len)
{
	struct sf_trigger *trigger = context;
	struct queue *queue = sf_map_get(&trigger->queues, (uintptr_t)stream);

	if (!queue) {
		queue = sf_new(struct queue);
		*queue = (struct queue){ stream, { source, cpu }, { .fd = SF_OUT_MEMORY } };
		sf_map_add(&trigger->queues, (uintptr_t)stream, queue);
	}
	sf_out_bytes(&queue->records, records, len);
}

static void free_queue(void *value)
{
	struct queue *queue = value;

	sf_out_release(&queue->records);
	free(queue);
}

static const struct perf_event_header *first_of(const struct queue *queue)
{
	return (const void *)(queue->records.data + queue->next);
}

/* Whether @queue has a record from before @until. If not, what is left moves to its front. */
static bool is_due(const struct sf_trigger *trigger, struct queue *queue, u64 until)
{
	struct sf_out *records = &queue->records;

	if (queue->next < records->len) {
		queue->time = sf_decoder_time(&trigger->decoder, &queue->feed, first_of(queue)) ?:
				      queue->time;
		if (queue->time < until)
			return true;
	}
	records->len -= queue->next;
	memmove(records->data, records->data + queue->next, records->len);
	queue->next = 0;
	return false;
}

static void take_first(struct sf_trigger *trigger, struct queue *queue)
{
	const struct perf_event_header *record = first_of(queue);
	struct sf_error ignored; /* reported when the output is written */

	queue->next += record->size;
	if (!trigger->fired)
		sf_decoder_take(&trigger->decoder, &queue->feed, record, &trigger->sink, &ignored);
	/* What came after the match must not push out what led up to it. */
	if (!trigger->fired || queue->time <= trigger->fired)
		sf_stream_keep(queue->stream, record);
}

void sf_trigger_run(struct sf_trigger *trigger, u64 until)
{
	struct sf_heap *heap = &trigger->heap;

	sf_map_for_each(slot, &trigger->queues) {
		struct queue *queue = slot->value;

		if (is_due(trigger, queue, until))
			sf_heap_push(heap, queue->time,
				     sf_decoder_rank(&trigger->decoder, &queue->feed), queue);
	}
	while (heap->count) {
		struct queue *queue = heap->at[0].stream;

		take_first(trigger, queue);
		if (is_due(trigger, queue, until))
			sf_heap_advance(heap, queue->time);
		else
			sf_heap_pop(heap);
	}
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
	spool->observer = enqueue;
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
	sf_map_release(&trigger->queues, free_queue);
	free(trigger->heap.at);
	free(trigger->tests.at);
	sf_decoder_release(&trigger->decoder);
	free(trigger);
}

u64 sf_trigger_fired(const struct sf_trigger *trigger)
{
	return trigger ? trigger->fired : 0;
}
