/* SPDX-License-Identifier: LGPL-2.1 */
/* Writes what was there before the recording as the records that the kernel would have sent. */
#ifndef SF_CAPTURE_SYNTHESIZE_H
#define SF_CAPTURE_SYNTHESIZE_H

#include "files/spool/spool.h"

/* The threads and mappings of @pid, for a side-band event with @attr. */
void sf_synthesize_process(struct sf_stream *stream, const struct perf_event_attr *attr, u32 pid);
void sf_synthesize_cgroups(struct sf_stream *stream, const struct perf_event_attr *attr);

#endif
