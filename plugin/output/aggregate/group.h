/* SPDX-License-Identifier: LGPL-2.1 */
/* Sums records up in one row for each event and each set of values of the sort keys. */
#ifndef SF_AGGREGATE_GROUP_H
#define SF_AGGREGATE_GROUP_H

#include "output/aggregate/keys.h"

struct sf_row {
	const struct sf_event *event;
	u64 samples;
	u64 period;
	u64 rank; /* rows are sorted by it, largest first; the period, unless the report sets it */
	void *data; /* the report's own, zeroed at first and freed with the group */
	struct sf_key_values values; /* last, and only as long as the keys need */
};

struct sf_group_config {
	const char *sort;     /* the value of --sort, or NULL */
	const char *fallback; /* the keys to use without --sort */
	const char *columns;  /* as for sf_keys_new(); may be NULL */
	size_t data_size;
	void (*release_data)(void *data); /* may be NULL */
};

/* One event's rows, and the sums over them. */
struct sf_rows {
	struct sf_row **at;
	size_t count;
	size_t room;
	u64 samples;
	u64 period;
};

struct sf_group {
	struct sf_keys *keys;
	struct sf_group_config config;
	size_t values_size;
	struct sf_map index;
	SF_VEC(struct sf_rows) events;
};

int sf_group_init(struct sf_group *group, struct sf_session *session,
		  const struct sf_group_config *config, struct sf_error *err);
void sf_group_release(struct sf_group *group); /* accepts a zeroed one */
/* SF_HAS_*: what a sink that feeds it should want. */
u64 sf_group_wants(const struct sf_group *group, const struct sf_session *session);

/*
 * Counts a data record in its row, and returns the row, which lasts as long as the group. Sets a
 * wait's record->frame to its innermost user frame.
 */
struct sf_row *sf_group_add(struct sf_group *group, struct sf_record *record);
/* The row that @row's records would have had in @frame. An empty one is made if need be. */
struct sf_row *sf_group_move(struct sf_group *group, const struct sf_row *row,
			     const struct sf_frame *frame);

/* The rows of @event, in no set order; perhaps none. Valid until the next new row. */
struct sf_rows *sf_group_rows(struct sf_group *group, const struct sf_event *event);
/* Likewise, sorted by rank. */
struct sf_rows *sf_group_sorted(struct sf_group *group, const struct sf_event *event);

#endif
