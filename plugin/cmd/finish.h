/* SPDX-License-Identifier: LGPL-2.1 */
/* Makes a trace.dat of a spool. */
#ifndef SF_CMD_FINISH_H
#define SF_CMD_FINISH_H

#include "record/capture/sampler.h"

struct sf_finish {
	const struct sf_spool *spool;
	struct sf_outfile *output;
	/* The recorder's, by event index; none when recovering. */
	const struct sf_sampler *samplers;
	size_t nr_samplers;
	bool quiet;
};

/* Prints the counts when it is done. -EBADMSG means that the file has what came before some damage.
 */
int sf_finish_run(const struct sf_finish *finish, struct sf_error *err);

#endif
