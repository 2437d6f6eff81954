/* SPDX-License-Identifier: LGPL-2.1 */
/* Recording Intel PT: its clock, its description, and its AUX rings. */
#ifndef SF_CAPTURE_AUX_H
#define SF_CAPTURE_AUX_H

#include "files/spool/backlog.h"
#include "record/plan/plan.h"

/* The AUX ring of one CPU. A zeroed one is unmapped. */
struct sf_aux_ring {
	struct perf_event_mmap_page *page;
	u8 *data;
	struct sf_stream *stream;
	u64 offset;
	unsigned int reenables; /* how many more drains must enable the events again */
};

/*
 * Reads the conversion from the TSC to perf's clock, and writes the body of
 * PERF_RECORD_AUXTRACE_INFO to @backlog. Without Intel PT, does nothing.
 */
int sf_aux_describe(struct sf_plan *plan, struct sf_backlog *backlog, struct sf_error *err);

/* A recent CLOCK_MONOTONIC time, in the clock of the recording. */
u64 sf_aux_time(const struct sf_plan *plan, u64 monotonic);

/* Adds an AUX ring to the ring at @page, to which the intel_pt event @fd writes. */
int sf_aux_ring_map(struct sf_aux_ring *ring, const struct sf_plan *plan,
		    struct perf_event_mmap_page *page, int fd, struct sf_error *err);
/* Must come before sf_ring_unmap() of the data ring. */
void sf_aux_ring_unmap(struct sf_aux_ring *ring);

/* Takes each PERF_RECORD_AUX of the data ring, before sf_aux_ring_drain(). */
void sf_aux_ring_note(struct sf_aux_ring *ring, const struct perf_event_header *record);
/* Moves the data to the stream. Returns whether the kernel may have disabled the events. */
bool sf_aux_ring_drain(struct sf_aux_ring *ring);

#endif
