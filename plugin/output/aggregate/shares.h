/* SPDX-License-Identifier: LGPL-2.1 */
/* A table of self and children shares with its trees: the body of the on- and off-CPU reports. */
#ifndef SF_AGGREGATE_SHARES_H
#define SF_AGGREGATE_SHARES_H

#include "output/aggregate/group.h"

struct sf_shares {
	const struct sf_report_options *options;
	bool waits; /* rows have the columns of report --off-cpu */
	bool follow_frames;
	bool keep_paths;
	struct sf_group group;
	struct sf_chains chains;
	struct sf_map paths; /* each pair of a row and a stack */
};

/* @fallback has the sort keys for @options that name none. Those must outlive @shares. */
int sf_shares_init(struct sf_shares *shares, struct sf_session *session,
		   const struct sf_report_options *options, const char *fallback, bool waits,
		   struct sf_error *err);
void sf_shares_release(struct sf_shares *shares); /* accepts a zeroed one */

u64 sf_shares_wants(const struct sf_shares *shares);
/* Takes a data record, as sf_group_add() does. */
void sf_shares_add(struct sf_shares *shares, struct sf_record *record);

/*
 * Adds at most @max_rows rows for @event, and returns how many more there would have been. More
 * records and calls may follow.
 */
size_t sf_shares_put(struct sf_shares *shares, const struct sf_event *event, size_t max_rows,
		     struct sf_table *table);

#endif
