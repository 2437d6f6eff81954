/* SPDX-License-Identifier: LGPL-2.1 */
/* The pipeline of a replay, with each event's own filter. */
#ifndef SF_CMD_FILTERS_H
#define SF_CMD_FILTERS_H

#include "files/spool/replay.h"
#include "pipeline/pipeline.h"

struct sf_filters {
	struct sf_pipeline *pipeline;
	SF_VEC(struct sf_event_filter) by_event;
};

/* @filters is zeroed, and needs releasing after a failure too. */
int sf_filters_open(struct sf_filters *filters, struct sf_replay *replay, struct sf_sink *sink,
		    struct sf_error *err);
void sf_filters_release(struct sf_filters *filters);

#endif
