/* SPDX-License-Identifier: LGPL-2.1 */
/* Gives what was there before the recording as the records that the kernel would have sent. */
#ifndef SF_CAPTURE_SYNTHESIZE_H
#define SF_CAPTURE_SYNTHESIZE_H

#include <linux/perf_event.h>

#include "base/out.h"

/* The threads and mappings of @pid, for a side-band event with @attr. */
void sf_synthesize_process(struct sf_out *out, const struct perf_event_attr *attr, u32 pid);
void sf_synthesize_cgroups(struct sf_out *out, const struct perf_event_attr *attr);

#endif
