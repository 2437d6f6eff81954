/* SPDX-License-Identifier: LGPL-2.1 */
/* Our trace.dat, as a source and as a sink. trace-cmd-sample-filter.dat(5) has the schema. */
#ifndef SF_TRACEDAT_H
#define SF_TRACEDAT_H

#include "core/stream.h"

int sf_tracedat_open(const char *path, struct sf_source **source, struct sf_error *err);

/*
 * A sink that writes @session's records to @path. It fails at once if it cannot, and replaces an
 * existing file only when it finishes. @session must outlive it.
 */
int sf_tracedat_create(const char *path, struct sf_session *session, struct sf_sink **sink,
		       struct sf_error *err);

#endif
