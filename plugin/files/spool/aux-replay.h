/* SPDX-License-Identifier: LGPL-2.1 */
/* The Intel PT trace of a spool, decoded in step with the spool's other records. */
#ifndef SF_SPOOL_AUX_REPLAY_H
#define SF_SPOOL_AUX_REPLAY_H

#include "files/spool/decode.h"

/* A zeroed one stands for a spool without a trace, and every function accepts it. */
struct sf_aux_replay {
	struct sf_pt *pt;
	SF_VEC(int) fds;
};

/* Adds the decoded events to the session, and marks their layout in the manifest. */
int sf_aux_replay_open(struct sf_aux_replay *aux, struct sf_decoder *decoder,
		       const struct sf_spool *spool, struct sf_error *err);
void sf_aux_replay_release(struct sf_aux_replay *aux);

/* Passes on what happened before @time, and learns from @record what it tells of tasks or loss. */
int sf_aux_replay_up_to(struct sf_aux_replay *aux, const struct sf_decoder *decoder,
			const struct sf_feed *feed, const struct perf_event_header *record,
			u64 time, struct sf_sink *sink, struct sf_error *err);
int sf_aux_replay_rest(struct sf_aux_replay *aux, struct sf_sink *sink, struct sf_error *err);

#endif
