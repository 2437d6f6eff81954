/* SPDX-License-Identifier: LGPL-2.1 */
/* From a plan to the manifest of its spool. */
#ifndef SF_CAPTURE_DESCRIBE_H
#define SF_CAPTURE_DESCRIBE_H

#include "files/spool/spool.h"
#include "record/plan/plan.h"

/* Writes or replaces the manifest, with the origin as the plan's session has it now. */
int sf_spool_describe(const struct sf_spool *spool, const struct sf_plan *plan,
		      struct sf_error *err);

#endif
