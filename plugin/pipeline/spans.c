// SPDX-License-Identifier: LGPL-2.1
#include "pipeline/spans.h"

#define LEAST_SWEEP 1024

struct open_span {
	const struct sf_event *event;
	const struct sf_name *name; /* NULL if it is dropped */
	u64 start;
	u64 end;
};

struct thread {
	SF_VEC(struct open_span) spans;
};

static void free_thread(void *value)
{
	struct thread *thread = value;

	free(thread->spans.at);
	free(thread);
}

static void expire(struct thread *thread, u64 now)
{
	size_t left = 0;

	sf_vec_for_each(span, &thread->spans)
		if (span->end >= now)
			thread->spans.at[left++] = *span;
	thread->spans.count = left;
}

/* Threads come and go for as long as a recording lasts. */
static void sweep(struct sf_spans *spans, u64 now)
{
	struct sf_map left = { 0 };

	sf_map_for_each(slot, &spans->threads) {
		struct thread *thread = slot->value;

		expire(thread, now);
		if (thread->spans.count)
			sf_map_add(&left, slot->key, thread);
		else
			free_thread(thread);
	}
	sf_map_release(&spans->threads, NULL);
	spans->threads = left;
	spans->sweep_at = 2 * left.count + LEAST_SWEEP;
}

void sf_spans_open(struct sf_spans *spans, const struct sf_record *span, const struct sf_name *name,
		   bool kept)
{
	struct open_span opened = { span->event, kept ? name : NULL,
				    span->v.time - span->v.duration, span->v.time };
	struct thread *thread;

	if (spans->threads.count >= spans->sweep_at)
		sweep(spans, opened.start);
	thread = sf_map_get(&spans->threads, span->v.tid);
	if (!thread) {
		thread = sf_new(struct thread);
		sf_map_add(&spans->threads, span->v.tid, thread);
	}
	expire(thread, opened.start);
	sf_vec_for_each(known, &thread->spans) {
		if (known->event != opened.event || known->start != opened.start)
			continue;
		if (opened.end > known->end)
			*known = opened;
		return;
	}
	*sf_vec_add(&thread->spans) = opened;
}

void sf_spans_mark(struct sf_spans *spans, struct sf_record *record)
{
	const struct thread *thread = sf_map_get(&spans->threads, record->v.tid);
	const struct open_span *innermost = NULL;

	if (!thread || !sf_record_has(record, SF_HAS_TID | SF_HAS_TIME))
		return;
	sf_vec_for_each(span, &thread->spans)
		if (span->name && span->start <= record->v.time && record->v.time <= span->end &&
		    (!innermost || span->start > innermost->start))
			innermost = span;
	if (!innermost)
		return;
	record->v.has |= SF_HAS_SPAN;
	record->span = innermost->name;
	record->span_duration = innermost->end - innermost->start;
}

void sf_spans_release(struct sf_spans *spans)
{
	sf_map_release(&spans->threads, free_thread);
}
