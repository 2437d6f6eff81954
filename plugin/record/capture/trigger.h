/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Tests records against --trigger, in time order, before they enter the flight recorder's history.
 * In the order of the rings, an exec on one CPU could undo the later mappings of another.
 */
#ifndef SF_CAPTURE_TRIGGER_H
#define SF_CAPTURE_TRIGGER_H

#include "files/spool/spool.h"
#include "record/plan/plan.h"

struct sf_trigger;

/* Becomes the observer of @spool, which has its manifest. Free it after a failure too. */
int sf_trigger_open(struct sf_trigger **result, const struct sf_plan *plan, struct sf_spool *spool,
		    struct sf_error *err);
void sf_trigger_free(struct sf_trigger *trigger);

/*
 * Tests the records from before @until. Every ring must have been drained since that time, so that
 * the MMAP and COMM records that a sample needs have arrived.
 */
void sf_trigger_run(struct sf_trigger *trigger, u64 until);

/* The time of the first record that matched, or 0. Accepts NULL. */
u64 sf_trigger_fired(const struct sf_trigger *trigger);

#endif
