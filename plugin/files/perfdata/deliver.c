// SPDX-License-Identifier: LGPL-2.1
#include "files/perfdata/deliver.h"

#include "pt/pt.h"
#include "symbols/side-band.h"

/* perf record --off-cpu writes its totals last, with made-up times from here up. */
#define WAIT_SUM_TIME (~0ULL << 32)

struct counter {
	u64 id;
	u32 tid;
	u64 value;
};

void sf_perf_delivery_release(struct sf_perf_delivery *delivery)
{
	sf_map_release(&delivery->counters, free);
	sf_map_release(&delivery->deferred, free);
	free(delivery->joined.at);
}

static int damaged(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw,
		   const char *what)
{
	u64 offset = sf_perf_record_offset(raw);
	struct sf_error cause;

	sf_error_set(&cause, false, "the %s at offset %llu is too short for what it should hold",
		     what, offset);
	sf_perf_damage_note(&delivery->damage, offset, &cause);
	return 0;
}

static bool counter_matches(const void *value, const void *wanted)
{
	const struct counter *a = value, *b = wanted;

	return a->id == b->id && a->tid == b->tid;
}

static u64 counted_since_last(struct sf_perf_delivery *delivery, const struct counter *now)
{
	u64 key = sf_hash_mix(now->id, now->tid), before;
	struct counter *last = sf_map_find(&delivery->counters, key, counter_matches, now);

	if (!last) {
		last = sf_new(struct counter);
		sf_map_add(&delivery->counters, key, last);
	}
	/* A count starts again when a thread id is used again. */
	before = last->value <= now->value ? last->value : 0;
	*last = *now;
	return now->value - before;
}

/* Each event whose counter has moved gets a sample, with that distance as its period. */
static int deliver_counters(struct sf_perf_delivery *delivery, struct sf_perf_event *leader,
			    const struct sf_record *sample, struct sf_error *err)
{
	const struct sf_perf_counter *counters;
	size_t count = sf_perf_counters(delivery->scratch, &counters);
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++) {
		struct sf_perf_event *event = sf_map_get(&delivery->header->ids, counters[i].id);
		/* The counts of an inherited event are each thread's own. */
		struct counter now = { counters[i].id, leader->attr.inherit ? sample->v.tid : 0,
				       counters[i].value };
		struct sf_record record = *sample;

		event = event || i ? event : leader;
		record.v.period = event ? counted_since_last(delivery, &now) : 0;
		if (!record.v.period)
			continue;
		sf_perf_publish_event(delivery->header, event);
		record.event = event->event;
		record.v.has |= SF_HAS_PERIOD;
		record.v.id = now.id;
		if (event != leader) {
			record.v.has &= ~SF_HAS_RAW;
			record.raw_size = 0;
		}
		ret = delivery->sink->record(delivery->sink, &record, err);
	}
	return ret;
}

/* Since perf 6.16, the task that waited is described in the raw data. */
static bool unwrap_wait(struct sf_perf_delivery *delivery, struct sf_record *record, bool swap)
{
	struct sf_cursor cur = sf_cursor_over(record->raw, record->raw_size, 0, swap);
	struct sf_values *v = &record->v;

	v->pid = sf_cursor_u32(&cur);
	v->tid = sf_cursor_u32(&cur);
	v->period = sf_cursor_u64(&cur);
	sf_perf_parse_callchain(&cur, delivery->scratch, &record->raw_stack);
	v->ip = record->raw_stack.nr_ips > 1 ? record->raw_stack.ips[1] : 0;
	v->cgroup = sf_cursor_u64(&cur);
	v->has |= SF_HAS_TID | SF_HAS_PERIOD | SF_HAS_IP | (v->cgroup ? SF_HAS_CGROUP : 0);
	v->has &= ~SF_HAS_RAW;
	record->raw_size = 0;
	return !cur.overrun;
}

static int deliver_wait(struct sf_perf_delivery *delivery, const struct sf_perf_record *raw,
			struct sf_record *record, struct sf_error *err)
{
	struct sf_values *v = &record->v;

	if (sf_record_has(record, SF_HAS_RAW) && !unwrap_wait(delivery, record, raw->body.swap))
		return damaged(delivery, raw, "off-CPU sample");
	if (v->time >= WAIT_SUM_TIME) {
		v->time = delivery->now;
		delivery->wait_sums = true;
	}
	record->kind = SF_KIND_OFFCPU;
	record->wait = (struct sf_wait){ 0 };
	v->duration = v->period;
	v->cut = 0;
	v->has = (v->has | SF_HAS_DURATION) & ~(SF_HAS_CPU | SF_HAS_MODE | (v->ip ? 0 : SF_HAS_IP));
	return delivery->sink->record(delivery->sink, record, err);
}

static inline int deliver_sample(struct sf_perf_delivery *delivery, struct sf_perf_event *event,
				 struct sf_perf_record *raw, struct sf_error *err)
{
	struct sf_record record;

	if (sf_unlikely(!event->event))
		sf_perf_publish_event(delivery->header, event);
	if (sf_perf_parse_sample(&event->attr, event->event, raw, delivery->scratch, &record, err))
		return damaged(delivery, raw, "sample");
	if (record.raw_stack.nr_ips)
		sf_perf_deferred_join(delivery, &record.raw_stack);
	if (sf_unlikely(event->event->kind == SF_KIND_OFFCPU))
		return deliver_wait(delivery, raw, &record, err);
	if (sf_unlikely(event->attr.sample_type & PERF_SAMPLE_READ))
		return deliver_counters(delivery, event, &record, err);
	return delivery->sink->record(delivery->sink, &record, err);
}

static int deliver_other(struct sf_perf_delivery *delivery, struct sf_perf_event *event,
			 struct sf_perf_record *raw, struct sf_error *err)
{
	int ret;

	if (delivery->pt) {
		struct sf_perf_trailer trailer = sf_perf_trailer(&event->attr, raw);

		sf_pt_side_band(delivery->pt, raw, trailer.pid, trailer.tid, trailer.cpu);
	}
	if (raw->type == SF_PERF_CALLCHAIN_DEFERRED)
		sf_perf_deferred_drop(delivery, raw);
	/* The totals of --off-cpu come last, and need the mappings of tasks that have exited. */
	if (raw->type == PERF_RECORD_EXIT && delivery->header->off_cpu)
		return 0;
	if (sf_perf_side_band(raw, delivery->machine, err))
		return damaged(delivery, raw, "record of a task or a mapping");
	ret = sf_perf_deliver_loss(delivery, event, raw, err);
	return !ret && raw->body.overrun ? damaged(delivery, raw, "record of a loss") : ret;
}

int sf_perf_deliver(struct sf_perf_delivery *delivery, struct sf_perf_queued *item,
		    struct sf_error *err)
{
	struct sf_perf_event *event = delivery->header->events.at[item->tag];

	if (item->time > delivery->now && item->time < WAIT_SUM_TIME) {
		int ret =
			delivery->pt ? sf_pt_run(delivery->pt, item->time, delivery->sink, err) : 0;

		if (ret)
			return ret;
		delivery->now = item->time;
	}
	if (item->record.type == PERF_RECORD_SAMPLE)
		return deliver_sample(delivery, event, &item->record, err);
	return deliver_other(delivery, event, &item->record, err);
}

int sf_perf_deliver_rest(struct sf_perf_delivery *delivery, struct sf_error *err)
{
	/* These take the time of the last record, which the trace may go on beyond. */
	int ret = sf_perf_deliver_loss_totals(delivery, err);

	if (delivery->wait_sums)
		sf_note("perf added up the waits of each stack, so one offcpu-time record may stand for many; such records have the time of the recording's end");
	if (!ret && delivery->pt)
		ret = sf_pt_run(delivery->pt, ~0ULL, delivery->sink, err);
	return ret;
}
