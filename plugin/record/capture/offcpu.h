/* SPDX-License-Identifier: LGPL-2.1 */
/* The parts of a sampler that only off-CPU events have. */
#ifndef SF_CAPTURE_OFFCPU_H
#define SF_CAPTURE_OFFCPU_H

#include "record/capture/sampler.h"

/* Loads and attaches the programs, which do nothing until sf_sampler_set_start(). */
int sf_offcpu_open(struct sf_sampler *sampler, int members_fd, struct sf_error *err);

/* Starts to measure the threads that are already waiting. */
int sf_offcpu_begin(struct sf_sampler *sampler, struct sf_error *err);

/*
 * Writes to @stream the unfinished wait and the times of each live thread, in the order of @time,
 * or for 0 of their own. After sf_sampler_set_start() with 0, this also ends the measuring.
 */
int sf_offcpu_live_threads(struct sf_sampler *sampler, struct sf_stream *stream, u64 time,
			   struct sf_error *err);

/* The hook at which this kernel lets a kept wait's stack be taken, or NULL. */
const char *sf_offcpu_late_hook(void);

#endif
