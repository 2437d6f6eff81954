// SPDX-License-Identifier: LGPL-2.1
/*
 * A perf.data may tell of one loss twice. PERF_RECORD_LOST has the time, but counts all that a ring
 * lost and names whichever event wrote next. Since 6.1, perf also ends with each event's own total.
 */
#include "files/perfdata/deliver.h"

#define FORMAT_LOST	 (1U << 4)
#define LOST_SAMPLES_BPF (1U << 15)

static struct sf_record make_record(const struct sf_perf_delivery *delivery, enum sf_kind kind,
				    struct sf_event *event, u32 cpu)
{
	return (struct sf_record){
		.kind = kind,
		.event = event,
		.v.has = (delivery->now ? SF_HAS_TIME : 0) |
			 (cpu != SF_PERF_NOBODY ? SF_HAS_CPU : 0),
		.v.time = delivery->now,
		.v.cpu = cpu != SF_PERF_NOBODY ? cpu : 0,
	};
}

static int send_gap(struct sf_perf_delivery *delivery, struct sf_event *event, u32 cpu,
		    struct sf_gap gap, struct sf_error *err)
{
	struct sf_record record = make_record(delivery, SF_KIND_GAP, event, cpu);

	record.gap = gap;
	return delivery->sink->record(delivery->sink, &record, err);
}

/* A dummy event has only side-band records to lose. */
static struct sf_event *owner_of_loss(const struct sf_perf_header *header,
				      const struct sf_perf_event *event)
{
	return event->event ? event->event : sf_session_side_band(header->session);
}

/* A ring loses mostly samples, so a loss that names a dummy goes to the first real event. */
static struct sf_perf_event *likely_owner(const struct sf_perf_header *header,
					  struct sf_perf_event *named)
{
	sf_vec_for_each(event, &header->events)
		if (!named->event && (*event)->event)
			return *event;
	return named;
}

static struct sf_perf_event *event_by_id(const struct sf_perf_header *header, u64 id,
					 struct sf_perf_event *otherwise)
{
	struct sf_perf_event *event = sf_map_get(&header->ids, id);

	return event ? event : otherwise;
}

static int take_lost(struct sf_perf_delivery *delivery, struct sf_perf_event *writer,
		     struct sf_perf_record *raw, struct sf_error *err)
{
	const struct sf_perf_header *header = delivery->header;
	struct sf_perf_event *event =
		likely_owner(header, event_by_id(header, sf_cursor_u64(&raw->body), writer));
	struct sf_gap gap = { SF_GAP_LOST, sf_cursor_u64(&raw->body), header->events.count > 1 };

	if (raw->body.overrun)
		return 0;
	if (gap.estimate && (event->attr.read_format & FORMAT_LOST)) {
		event->losses.held += gap.count;
		gap = (struct sf_gap){
			.reason = SF_GAP_LOST,
			.detail =
				sf_session_str(header->session,
					       "a ring was full; each event's count is at the end"),
		};
	}
	event->losses.passed += gap.count;
	return send_gap(delivery, owner_of_loss(header, event),
			sf_perf_trailer(&writer->attr, raw).cpu, gap, err);
}

static int take_lost_samples(struct sf_perf_delivery *delivery, struct sf_perf_event *event,
			     struct sf_perf_record *raw, struct sf_error *err)
{
	struct sf_perf_trailer trailer = sf_perf_trailer(&event->attr, raw);
	struct sf_gap gap = { SF_GAP_LOST, sf_cursor_u64(&raw->body) };
	bool from_perf = !trailer.time && (!trailer.tid || trailer.tid == SF_PERF_NOBODY);

	if (!gap.count)
		return 0;
	if (raw->misc & LOST_SAMPLES_BPF) {
		event->losses.filtered += gap.count;
		return 0;
	}
	if (from_perf && (event->attr.read_format & FORMAT_LOST)) {
		event->losses.total += gap.count;
		delivery->loss_totals = true;
		return 0;
	}
	/* The hardware dropped these, and no total has them. */
	return send_gap(delivery, owner_of_loss(delivery->header, event),
			from_perf ? SF_PERF_NOBODY : trailer.cpu, gap, err);
}

static int take_throttle(struct sf_perf_delivery *delivery, struct sf_perf_event *writer,
			 struct sf_perf_record *raw, struct sf_error *err)
{
	struct sf_perf_event *event;

	sf_cursor_u64(&raw->body); /* the time */
	event = event_by_id(delivery->header, sf_cursor_u64(&raw->body), writer);
	if (raw->body.overrun)
		return 0;
	return send_gap(delivery, owner_of_loss(delivery->header, event),
			sf_perf_trailer(&writer->attr, raw).cpu,
			(struct sf_gap){ SF_GAP_THROTTLED, 1 }, err);
}

int sf_perf_deliver_loss(struct sf_perf_delivery *delivery, struct sf_perf_event *writer,
			 struct sf_perf_record *raw, struct sf_error *err)
{
	switch (raw->type) {
	case PERF_RECORD_LOST:
		return take_lost(delivery, writer, raw, err);
	case PERF_RECORD_LOST_SAMPLES:
		return take_lost_samples(delivery, writer, raw, err);
	case PERF_RECORD_THROTTLE:
		return take_throttle(delivery, writer, raw, err);
	default:
		return 0;
	}
}

static int send_totals(struct sf_perf_delivery *delivery, const struct sf_perf_event *event,
		       struct sf_error *err)
{
	const struct sf_perf_losses *losses = &event->losses;
	struct sf_gap gap = { SF_GAP_LOST, losses->held, true };
	struct sf_record tally;
	int ret = 0;

	if (delivery->loss_totals)
		gap = (struct sf_gap){ SF_GAP_LOST,
				       losses->total - sf_min(losses->total, losses->passed) };
	if (gap.count)
		ret = send_gap(delivery, owner_of_loss(delivery->header, event), SF_PERF_NOBODY,
			       gap, err);
	if (ret || !losses->filtered || !event->event)
		return ret;
	tally = make_record(delivery, SF_KIND_TALLY, event->event, SF_PERF_NOBODY);
	tally.tally = (struct sf_tally){ .filtered = losses->filtered };
	return delivery->sink->record(delivery->sink, &tally, err);
}

int sf_perf_deliver_loss_totals(struct sf_perf_delivery *delivery, struct sf_error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < delivery->header->events.count; i++)
		ret = send_totals(delivery, delivery->header->events.at[i], err);
	return ret;
}
