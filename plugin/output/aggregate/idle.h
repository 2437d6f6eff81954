/* SPDX-License-Identifier: LGPL-2.1 */
/* The threads that slept through a whole recording, which would crowd out all others. */
#ifndef SF_AGGREGATE_IDLE_H
#define SF_AGGREGATE_IDLE_H

#include "model/record.h"

#define SF_IDLE_NOTE \
	"%llu threads never ran, and their %s of waiting are left out; --idle shows them"

/* A zeroed one is empty. */
struct sf_idle {
	bool others; /* there is something else to show */
	u64 threads;
	u64 duration;
};

/* Whether the data record is left out. Those of idle threads are a recording's last. */
static inline bool sf_idle_takes(struct sf_idle *idle, const struct sf_record *record)
{
	if (record->kind != SF_KIND_OFFCPU || record->v.cut != (SF_CUT_START | SF_CUT_END)) {
		idle->others = true;
		return false;
	}
	idle->threads += idle->others;
	idle->duration += idle->others ? record->v.duration : 0;
	return idle->others;
}

#endif
