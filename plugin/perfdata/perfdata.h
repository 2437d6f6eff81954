/* SPDX-License-Identifier: LGPL-2.1 */
/* A perf.data as a source of records. */
#ifndef SF_PERFDATA_H
#define SF_PERFDATA_H

#include "core/stream.h"

/* Opens the file or pipe form at @path; "-" is standard input. */
int sf_perfdata_open(const char *path, const struct sf_read_options *options,
		     struct sf_source **source, struct sf_error *err);

#endif
