/* SPDX-License-Identifier: LGPL-2.1 */
/* Our trace.dat, as a source and as a sink. trace-cmd-sample-filter.dat(5) has the schema. */
#ifndef SF_TRACEDAT_TRACEDAT_H
#define SF_TRACEDAT_TRACEDAT_H

#include "base/outfile.h"
#include "model/stream.h"

int sf_tracedat_open(const char *path, struct sf_source **source, struct sf_error *err);
/* The descriptor of the file of @source, if stock trace-cmd wrote that and it is whole; else -1. */
int sf_tracedat_stock_fd(const struct sf_source *source);

/* As sf_outfile_prepare(). An earlier file will be kept as FILE.old. */
int sf_tracedat_prepare(struct sf_outfile *file, const char *path, struct sf_error *err);

/* A sink that writes @session's records to @file when it finishes. Both must outlive it. */
struct sf_sink *sf_tracedat_create(struct sf_outfile *file, struct sf_session *session);
/* A sink that ignores the records, and copies the file @fd to @file when it finishes. */
struct sf_sink *sf_tracedat_copy(struct sf_outfile *file, int fd);

#endif
