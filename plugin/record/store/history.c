// SPDX-License-Identifier: LGPL-2.1
#include "record/store/history.h"

#define LEAST_LIMIT (64 * 1024UL)
/* History goes a segment at a time, so at least seven eighths of it are there. */
#define SEGMENTS 8
/* A segment costs a file and its own copy of the names. */
#define LEAST_SHARE  (16 * 1024UL)
#define MAX_SEGMENTS 256

static size_t slots(const struct sf_history *history)
{
	return history->limits.count * history->nr_cpus;
}

static u32 add_ring(struct sf_history *history, u64 limit)
{
	*sf_vec_add(&history->limits) = sf_max(limit, LEAST_LIMIT);
	return history->limits.count - 1;
}

void sf_history_init(struct sf_history *history, const struct sf_plan *plan)
{
	u32 ftrace;

	*history = (struct sf_history){ .nr_cpus = sf_max(plan->host->nr_cpus, 1) };
	ftrace = add_ring(history, plan->rings.ftrace_history);
	sf_vec_for_each(event, &plan->events) {
		u32 ring = event->ring < history->rings.count ?
				   history->rings.at[event->ring] :
				   add_ring(history, event->history_bytes);

		*sf_vec_add(&history->rings) = ring;
	}
	while (history->rings.count < plan->session.events.count)
		*sf_vec_add(&history->rings) = ftrace;
	history->open = sf_alloc(slots(history), sizeof(u64));
	history->total = sf_alloc(slots(history), sizeof(u64));
}

void sf_history_release(struct sf_history *history)
{
	sf_vec_for_each(usage, &history->ended)
		free(*usage);
	free(history->ended.at);
	free(history->open);
	free(history->total);
	free(history->rings.at);
	free(history->limits.at);
}

bool sf_history_add(struct sf_history *history, const struct sf_record *record, u32 size)
{
	u32 ring = history->rings.at[record->event->index];
	u64 *used = &history->open[(size_t)ring * history->nr_cpus +
				   sf_min(record->v.cpu, history->nr_cpus - 1)];

	*used += record->kind == SF_KIND_TALLY || record->kind == SF_KIND_HISTOGRAM ? 0 : size;
	return *used >= sf_max(history->limits.at[ring] / SEGMENTS, LEAST_SHARE);
}

void sf_history_end_segment(struct sf_history *history)
{
	for (size_t i = 0; i < slots(history); i++)
		history->total[i] += history->open[i];
	*sf_vec_add(&history->ended) = history->open;
	history->open = sf_alloc(slots(history), sizeof(u64));
}

bool sf_history_is_crowded(const struct sf_history *history)
{
	return history->ended.count >= MAX_SEGMENTS;
}

bool sf_history_drop(struct sf_history *history)
{
	bool over = sf_history_is_crowded(history);

	for (size_t i = 0; i < slots(history); i++)
		over |= history->total[i] > history->limits.at[i / history->nr_cpus];
	if (!over || history->ended.count < 2)
		return false;
	for (size_t i = 0; i < slots(history); i++)
		history->total[i] -= history->ended.at[0][i];
	free(history->ended.at[0]);
	memmove(history->ended.at, history->ended.at + 1, --history->ended.count * sizeof(u64 *));
	return true;
}
