/* SPDX-License-Identifier: LGPL-2.1 */
/* The kept spans that each thread is in, as of the record in hand. A zeroed one has none. */
#ifndef SF_PIPELINE_SPANS_H
#define SF_PIPELINE_SPANS_H

#include "model/session.h"

struct sf_spans {
	struct sf_map threads; /* by tid */
	size_t sweep_at;       /* so many threads */
};

/* What is told of one span again, with a later end, replaces what was told before. */
void sf_spans_open(struct sf_spans *spans, const struct sf_record *span, const struct sf_name *name,
		   bool kept);
/* Gives @record the name and the duration of the innermost that holds it, if any does. */
void sf_spans_mark(struct sf_spans *spans, struct sf_record *record);
void sf_spans_release(struct sf_spans *spans);

#endif
