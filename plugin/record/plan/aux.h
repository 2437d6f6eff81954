/* SPDX-License-Identifier: LGPL-2.1 */
/* What Intel PT adds to a plan. */
#ifndef SF_PLAN_AUX_H
#define SF_PLAN_AUX_H

#include "pt/config.h"
#include "record/plan/options.h"

struct sf_plan;

struct sf_aux_plan {
	const struct sf_event_spec *spec; /* NULL if the recording has no Intel PT */
	u64 ring_bytes;
	struct sf_pt_config clock; /* its time_ members, once the recorder has read them */
};

/* Adapts a plan that is otherwise complete: the event itself, the side band, and every clock. */
int sf_aux_plan(struct sf_plan *plan, struct sf_error *err);

#endif
