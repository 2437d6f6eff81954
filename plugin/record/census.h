/* SPDX-License-Identifier: LGPL-2.1 */
/* Writes what was there before the recording as the records that the kernel would have sent. */
#ifndef SF_CENSUS_H
#define SF_CENSUS_H

#include "record/spool.h"

/* The threads and mappings of @pid, for a side-band event with @attr. */
void sf_census_process(struct sf_stream *stream, const struct perf_event_attr *attr, u32 pid);
void sf_census_cgroups(struct sf_stream *stream, const struct perf_event_attr *attr);

#endif
