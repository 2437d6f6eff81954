/* SPDX-License-Identifier: LGPL-2.1 */
/* From a plan to the manifest of its spool. */
#ifndef SF_CAPTURE_DESCRIBE_H
#define SF_CAPTURE_DESCRIBE_H

#include "record/plan/plan.h"

/* Appends the manifest, with the origin as the plan's session has it now. */
void sf_plan_describe(const struct sf_plan *plan, struct sf_out *out);

#endif
