/* SPDX-License-Identifier: LGPL-2.1 */
/* A perf.data as a source of records. */
#ifndef SF_PERFDATA_PERFDATA_H
#define SF_PERFDATA_PERFDATA_H

#include "model/stream.h"

struct sf_pt_buffer;

/* Opens the file, pipe or directory form at @path; "-" is standard input. */
int sf_perfdata_open(const char *path, const struct sf_read_options *options,
		     struct sf_source **source, struct sf_error *err);

typedef int sf_perfdata_aux_fn(void *context, const struct sf_pt_buffer *buffer,
			       struct sf_error *err);

/*
 * In place of reading @source, passes each of its Intel PT buffers to @visit, in file order. Fails
 * if it has no such data or is no perf.data; gives -EBADMSG after the buffers before any damage.
 */
int sf_perfdata_visit_aux(struct sf_source *source, sf_perfdata_aux_fn *visit, void *context,
			  struct sf_error *err);

#endif
