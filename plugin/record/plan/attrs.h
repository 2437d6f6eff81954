/* SPDX-License-Identifier: LGPL-2.1 */
/* The part of planning that speaks perf_event_attr. */
#ifndef SF_PLAN_ATTRS_H
#define SF_PLAN_ATTRS_H

#include "record/plan/plan.h"

/* SF_HAS_*: what @spec itself asks for, as mem-loads does. */
u64 sf_attrs_implied_fields(const struct sf_event_spec *spec);

/* Sets the period or the frequency in event->attr. */
int sf_attrs_set_rate(const struct sf_plan *plan, struct sf_event_plan *event,
		      struct sf_error *err);

/* Sets the rest of attr, the layout and the ring's size, once the path and fields are chosen. */
int sf_attrs_finish(const struct sf_plan *plan, struct sf_event_plan *event, struct sf_error *err);

/* Plans the event that reports tasks and mappings, for events that record @fields. */
void sf_attrs_side_band(const struct sf_plan *plan, struct sf_event_plan *event, u64 fields);

/* Whether it samples at a set rate, no higher than the default where that is known. */
bool sf_attrs_is_paced(const struct sf_event_plan *event);

#endif
