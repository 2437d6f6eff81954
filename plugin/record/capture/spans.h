/* SPDX-License-Identifier: LGPL-2.1 */
/* Reads from the kernel the spans that are open, and the histograms of those that it dropped. */
#ifndef SF_CAPTURE_SPANS_H
#define SF_CAPTURE_SPANS_H

#include "buckets.h"
#include "record/capture/sampler.h"

struct sf_span_event {
	struct sf_sampler *sampler;
	const volatile u64 *histograms; /* by CPU */
	u64 written[SF_BUCKETS];	/* of their sums */
};

/* Zeroed for a recording without spans, and then its functions do nothing. */
struct sf_span_reader {
	const struct sf_plan *plan;
	int slots; /* the map of bpf/in-span.h */
	SF_VEC(struct sf_span_event) events;
	struct sf_stream *stream;
	struct sf_map left; /* the open spans whose calls are known to have been left */
	u64 rounds;
	u64 wait_from;	/* a span that started before this is not waited for */
	u64 held_bytes; /* the backlog's total, when that was last set or nothing was waited for */
	u64 next_histogram;
	bool gave_up; /* waiting, for some span */
};

int sf_span_reader_open(struct sf_span_reader *reader, const struct sf_plan *plan,
			struct sf_backlog *backlog, struct sf_error *err);
/* For a span's sampler whose programs are loaded. */
int sf_span_reader_add(struct sf_span_reader *reader, struct sf_sampler *sampler,
		       struct sf_error *err);
void sf_span_reader_release(struct sf_span_reader *reader);

/*
 * Returns how far the worker may go: up to @now, or to the start of a span that is worth waiting
 * for. Of the others it writes how long they have lasted. @total is the backlog's.
 */
u64 sf_span_reader_hold(struct sf_span_reader *reader, u64 now, u64 total);
/*
 * Writes each open span to @stream as one that is cut now, in a note with the time of the
 * @snapshot. Without one the recording has ended, and the calls that were left are counted as lost.
 */
void sf_span_reader_cut(struct sf_span_reader *reader, struct sf_stream *stream, u64 snapshot);
/* Writes what has been dropped since the last time; unless @at_once, only now and then. */
void sf_span_reader_count(struct sf_span_reader *reader, struct sf_stream *counts, u64 now,
			  bool at_once);

#endif
