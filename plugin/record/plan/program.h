/* SPDX-License-Identifier: LGPL-2.1 */
/* What an event's BPF program reads, decides and sends. */
#ifndef SF_PLAN_PROGRAM_H
#define SF_PLAN_PROGRAM_H

#include "record/plan/plan.h"

/*
 * For an event whose fields are chosen, of which its filter and the trigger read @needs (SF_HAS_*).
 * It stays on SF_PATH_PLAIN if a program would have nothing to do.
 */
void sf_plan_sample_program(struct sf_plan *plan, struct sf_event_plan *event, u64 needs);
void sf_plan_probe_program(struct sf_plan *plan, struct sf_event_plan *event, u64 needs);
void sf_plan_offcpu_program(struct sf_plan *plan, struct sf_event_plan *event);

#endif
