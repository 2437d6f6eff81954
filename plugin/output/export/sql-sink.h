/* SPDX-License-Identifier: LGPL-2.1 */
/* The state of one input's load, which sql-sink.c and sql-counts.c share. */
#ifndef SF_EXPORT_SQL_SINK_H
#define SF_EXPORT_SQL_SINK_H

#include "output/aggregate/chains.h"
#include "output/export/sql-row.h"

/* When one event's records on one CPU begin and end. */
struct span {
	bool used;
	u64 first;
	u64 last;
};

struct event_load {
	u64 name_hash;
	SF_VEC(struct span) spans; /* by CPU + 1; the first is for records without one */
};

struct sql_sink {
	struct sf_sink sink;
	struct sf_session *session;
	const char *path;
	s64 recording;
	u64 records;
	u64 digest;
	u32 stacks; /* how many have been written */
	SF_VEC(struct event_load) events;
	SF_VEC(bool) frame_written;
	struct sf_map symbols;
	struct sf_chains chains;
	struct sf_out json;
	struct sf_sql_row row;
};

static inline s64 id_of(const struct sql_sink *sql, u64 index)
{
	return sql->recording * SF_SQL_ID_RANGE + (s64)index + 1;
}

static inline struct sf_sql_row *start_row(struct sql_sink *sql, s64 id)
{
	sf_sql_number(&sql->row, id);
	sf_sql_number(&sql->row, sql->recording);
	return &sql->row;
}

/* Notes what tells this load from another of the same recording. */
void sf_sql_account(struct sql_sink *sql, const struct sf_record *record);
/* Writes the events, their counts and the recording. */
void sf_sql_write_counts(struct sql_sink *sql);

#endif
