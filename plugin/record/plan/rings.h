/* SPDX-License-Identifier: LGPL-2.1 */
/* Which events share a ring, and how much memory each ring gets. */
#ifndef SF_PLAN_RINGS_H
#define SF_PLAN_RINGS_H

#include "base/error.h"

struct sf_event_plan;
struct sf_plan;

/* In bytes. The sizes of the perf rings are with their events. */
struct sf_ring_plan {
	u64 ftrace;	    /* ftrace's buffer for each CPU */
	u64 ftrace_history; /* what a flight recorder keeps of that */
	u64 total;
	u64 backlog; /* the most that may wait for the worker; it may hold as much again */
};

/* Completes a plan that has all its events. Fails if the rings cannot fit. */
int sf_rings_plan(struct sf_plan *plan, struct sf_error *err);

/* The smallest ring that @event gets unless -m asks for less. */
u64 sf_ring_least(const struct sf_event_plan *event);

#endif
