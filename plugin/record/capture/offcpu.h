/* SPDX-License-Identifier: LGPL-2.1 */
/* What a sampler of waits needs beyond other samplers. */
#ifndef SF_CAPTURE_OFFCPU_H
#define SF_CAPTURE_OFFCPU_H

#include "record/capture/sampler.h"

/* Loads and attaches the programs, which do nothing until the start is set. */
int sf_offcpu_open(struct sf_sampler *sampler, int members_fd, struct sf_error *err);

/* Takes in the waits that are under way. */
int sf_offcpu_begin(struct sf_sampler *sampler, struct sf_error *err);

/*
 * Writes to @spool the unfinished wait and the times of each thread. After the start has been set
 * to 0, that also ends the measuring.
 */
int sf_offcpu_live_threads(struct sf_sampler *sampler, struct sf_spool *spool,
			   struct sf_error *err);

/* The hook at which this kernel lets a kept wait's stack be taken, or NULL. */
const char *sf_offcpu_late_hook(void);

#endif
