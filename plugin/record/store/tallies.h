/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Joins the tallies of a segment as it grows old. Twenty a second for each event and CPU would
 * otherwise outweigh what a strict filter keeps.
 */
#ifndef SF_RECORD_STORE_TALLIES_H
#define SF_RECORD_STORE_TALLIES_H

#include "files/tracedat/segment.h"

/* A zeroed one is empty. */
struct sf_tallies {
	struct sf_map pending;
	u64 due; /* when they must be written; 0 if there are none */
};

void sf_tallies_release(struct sf_tallies *tallies);

/* Returns whether it has taken the tally @record of a segment that began at @start. */
bool sf_tallies_add(struct sf_tallies *tallies, const struct sf_record *record, u64 start);
/* Writes them, as of @time or the time when they were due. */
int sf_tallies_write(struct sf_tallies *tallies, struct sf_dat_writer *writer, u64 time,
		     struct sf_error *err);

void sf_tallies_save(const struct sf_tallies *tallies, struct sf_out *out);
bool sf_tallies_restore(struct sf_tallies *tallies, const struct sf_session *session,
			struct sf_cursor *cur);

#endif
