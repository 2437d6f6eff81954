/* SPDX-License-Identifier: LGPL-2.1 */
/* What must be alike in two recordings for their figures to be comparable. */
#ifndef SF_AGGREGATE_OUTLINE_H
#define SF_AGGREGATE_OUTLINE_H

#include "model/session.h"

struct sf_outline_event {
	u32 index; /* in its session */
	char *name;
	char *unit;
	char *filter;
	enum sf_kind kind;
	bool has_records;
};

/* It outlives its session. A zeroed one is empty. */
struct sf_outline {
	SF_VEC(struct sf_outline_event) events;
	u64 length;
};

/* Replaces @outline with that of the events that @counts accepts. That may be NULL for all. */
void sf_outline_take(struct sf_outline *outline, const struct sf_session *session, u64 last_time,
		     bool (*counts)(const struct sf_event *event));
void sf_outline_release(struct sf_outline *outline);

/* The event of @other that stands for @event of @own, or NULL. */
const struct sf_outline_event *sf_outline_partner(const struct sf_outline *own,
						  const struct sf_outline_event *event,
						  const struct sf_outline *other);
void sf_outlines_warn(const struct sf_outline *base, const struct sf_outline *now);

#endif
