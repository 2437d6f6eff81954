// SPDX-License-Identifier: LGPL-2.1
#include "record/store/tallies.h"

/* Counts keep their place in a segment to within this part of its length. */
#define PRECISION 1024
/* They come no more often than this anyway. */
#define LEAST_INTERVAL (50 * NSEC_PER_MSEC)

struct pending {
	u32 event;
	u32 cpu;
	struct sf_tally tally;
};

void sf_tallies_release(struct sf_tallies *tallies)
{
	sf_map_release(&tallies->pending, free);
	tallies->due = 0;
}

static void add(struct sf_tallies *tallies, struct pending more)
{
	u64 key = (u64)more.event << 32 | more.cpu;
	struct pending *pending = sf_map_get(&tallies->pending, key);

	if (!pending) {
		pending = sf_new(struct pending);
		*pending = (struct pending){ more.event, more.cpu };
		sf_map_add(&tallies->pending, key, pending);
	}
	pending->tally.filtered += more.tally.filtered;
	pending->tally.duration += more.tally.duration;
}

bool sf_tallies_add(struct sf_tallies *tallies, const struct sf_record *record, u64 start)
{
	u64 interval = record->v.time > start ? (record->v.time - start) / PRECISION : 0;

	if (interval < LEAST_INTERVAL || !sf_record_has(record, SF_HAS_CPU))
		return false;
	add(tallies, (struct pending){ record->event->index, record->v.cpu, record->tally });
	tallies->due = tallies->due ?: record->v.time + interval;
	return true;
}

int sf_tallies_write(struct sf_tallies *tallies, struct sf_dat_writer *writer, u64 time,
		     struct sf_error *err)
{
	struct sf_record record = {
		.kind = SF_KIND_TALLY,
		.v = { .has = SF_HAS_TIME | SF_HAS_CPU, .time = sf_min(time, tallies->due) },
	};
	int ret = 0;

	sf_map_for_each(slot, &tallies->pending) {
		const struct pending *pending = slot->value;

		record.event = writer->session->events.at[pending->event];
		record.v.cpu = pending->cpu;
		record.tally = pending->tally;
		ret = ret ?: sf_dat_writer_add(writer, &record, err);
	}
	sf_tallies_release(tallies);
	return ret;
}

void sf_tallies_save(const struct sf_tallies *tallies, struct sf_out *out)
{
	const u64 head[] = { tallies->due, tallies->pending.count };

	sf_out_bytes(out, head, sizeof(head));
	sf_map_for_each(slot, &tallies->pending)
		sf_out_bytes(out, slot->value, sizeof(struct pending));
}

bool sf_tallies_restore(struct sf_tallies *tallies, const struct sf_session *session,
			struct sf_cursor *cur)
{
	sf_tallies_release(tallies);
	tallies->due = sf_cursor_u64(cur);
	for (u64 left = sf_cursor_u64(cur); left; left--) {
		struct pending pending;

		sf_cursor_copy(cur, &pending, sizeof(pending));
		if (cur->overrun || pending.event >= session->events.count ||
		    pending.cpu >= SF_MAX_CPUS)
			return false;
		add(tallies, pending);
	}
	return !cur->overrun;
}
