/* SPDX-License-Identifier: LGPL-2.1 */
/* What Intel PT adds to a plan. */
#ifndef SF_AUX_PLAN_H
#define SF_AUX_PLAN_H

#include "pt/config.h"
#include "record/aux-filter.h"
#include "record/options.h"

struct sf_plan;

struct sf_aux_plan {
	const struct sf_event_spec *spec; /* NULL if the recording has no Intel PT */
	struct sf_aux_filter filter;
	u64 ring_bytes;
	struct sf_pt_config clock; /* its time_ members, once the recorder has read them */
};

/* The intel_pt event of @options, or NULL. */
const struct sf_event_spec *sf_aux_find(const struct sf_record_options *options);

/* Adapts a plan that is otherwise complete: the event itself, the side band, and every clock. */
int sf_aux_plan(struct sf_plan *plan, struct sf_error *err);

#endif
