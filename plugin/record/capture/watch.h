/* SPDX-License-Identifier: LGPL-2.1 */
/* What must be done while a task lives: hold its files and its root, notice a setuid exec. */
#ifndef SF_CAPTURE_WATCH_H
#define SF_CAPTURE_WATCH_H

#include "base/map.h"
#include "record/capture/sampler.h"
#include "symbols/held.h"

struct sf_watch {
	const struct sf_event_plan *side_band;
	struct sf_backlog *backlog;
	struct sf_held *held;
	struct sf_map streams; /* of those notes, by CPU */
	u64 mapped;	       /* how many mappings of code it has seen */
	u64 forks;
	bool usable; /* /proc is ours */
	bool warned;
};

void sf_watch_init(struct sf_watch *watch, const struct sf_plan *plan, struct sf_backlog *backlog,
		   struct sf_held *held);
void sf_watch_release(struct sf_watch *watch);

/* For the sampler of the side-band event, with the watch as its context. */
sf_watch_fn sf_watch_record;

/*
 * Notes the command line of @pid from @time on, and its root if that is not ours. @comm is the name
 * that an exec has just given it, or NULL.
 */
void sf_watch_process(struct sf_watch *watch, int cpu, u32 pid, const char *comm, u64 time);

/* Warns, once, that events no longer follow @name. */
void sf_watch_setuid(struct sf_watch *watch, const char *name);

#endif
