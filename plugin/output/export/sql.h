/* SPDX-License-Identifier: LGPL-2.1 */
/* The SQL exports: what a database must do, and the loader that drives it. */
#ifndef SF_EXPORT_SQL_H
#define SF_EXPORT_SQL_H

#include "output/export/export.h"
#include "output/export/sql-schema.h"

/* A number or valid UTF-8, as its column's type says. */
struct sf_sql_value {
	bool present; /* else NULL */
	u32 len;
	union {
		s64 number;
		const char *text; /* without a zero after it */
	};
};

/* Each database embeds one. Its errors say only what went wrong; the loader adds where. */
struct sf_sql_db {
	const struct sf_sql_dialect *dialect;
	const char *name; /* for messages, so without any password */
	/* Runs statements. Of the last, *@result gets the first number, or 0 if there is no row. */
	int (*run)(struct sf_sql_db *db, const char *sql, s64 *result, struct sf_error *err);
	/* Adds a row, which need not be there until the next run(). */
	int (*insert)(struct sf_sql_db *db, enum sf_sql_table_id table,
		      const struct sf_sql_value *row, struct sf_error *err);
	/* Undoes a transaction that is still open, and frees everything. */
	void (*close)(struct sf_sql_db *db);
};

/* Takes @db over. All inputs are loaded in one transaction. */
int sf_sql_exporter_new(struct sf_sql_db *db, struct sf_exporter **exporter, struct sf_error *err);

/* A sink that writes all of @session's rows, its row in "recordings" last. */
struct sf_sink *sf_sql_sink_new(struct sf_sql_db *db, struct sf_session *session, s64 recording,
				const char *path);

/* Puts the database's name before the message of a failure. */
int sf_sql_blame(const struct sf_sql_db *db, int ret, struct sf_error *err);

#endif
