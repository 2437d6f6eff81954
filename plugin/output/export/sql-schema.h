/* SPDX-License-Identifier: LGPL-2.1 */
/* The one schema of both databases. trace-cmd-sample-filter-sql(5) describes it. */
#ifndef SF_EXPORT_SQL_SCHEMA_H
#define SF_EXPORT_SQL_SCHEMA_H

#include "base/out.h"
#include "model/record.h"

#define SF_SQL_VERSION	   2
#define SF_SQL_MAX_COLUMNS (3 + SF_MAX_LISTED)
/* A row's id is its recording's id times this, plus a number of the loader's own. */
#define SF_SQL_ID_RANGE 100000000000LL

enum sf_sql_table_id {
	SF_SQL_RECORDINGS,
	SF_SQL_EVENTS,
	SF_SQL_COUNTS,
	SF_SQL_SYMBOLS,
	SF_SQL_FRAMES,
	SF_SQL_INLINES,
	SF_SQL_STACKS,
	SF_SQL_STACK_FRAMES,
	SF_SQL_PT_EVD,
	SF_SQL_DROPPED_SPANS,
	SF_SQL_RECORDS, /* plus an enum sf_kind */
	SF_SQL_TABLES = SF_SQL_RECORDS + SF_KINDS,
};

enum sf_sql_type {
	SF_SQL_INT32,
	SF_SQL_INT64,
	SF_SQL_TEXT,
	SF_SQL_JSON,
	SF_SQL_TYPES,
};

struct sf_sql_column {
	const char *name;
	enum sf_sql_type type;
	u8 schema; /* the version that added it, if that is later than its table's */
};

struct sf_sql_table {
	const char *name;
	const char *key; /* the columns of its primary key */
	const struct sf_sql_column *columns;
	size_t nr_columns;
	u8 schema; /* the version that added it, if not the first */
};

/* Its name is NULL for a kind that has no table, or that shares an earlier kind's. */
const struct sf_sql_table *sf_sql_table(enum sf_sql_table_id id);

/* Where the rows of @kind go, which must have a table. */
enum sf_sql_table_id sf_sql_table_of(enum sf_kind kind);

/* Where the two databases spell things differently. */
struct sf_sql_dialect {
	const char *types[SF_SQL_TYPES];
	const char *compound_key; /* follows a table whose key has several columns */
	const char *hex[2];	  /* around a column, to give "0x..." or NULL */
	const char *on_delete[2]; /* around statements to run when a recording is deleted */
	const char *drop_on_delete;
	const char *setup;	/* more statements for a new database */
	const char *has_schema; /* a query for whether the table schema_version exists */
	const char *new_id;	/* a query for the id of a new recording */
	const char *begin;
	const char *lock; /* keeps other loaders waiting until the transaction ends; or NULL */
};

/* The statements that bring a database up from @version, or from nothing with 0; to be freed. */
char *sf_sql_schema(const struct sf_sql_dialect *dialect, int version);

/* Prints "table (a, b, c)". */
void sf_sql_print_columns(struct sf_out *out, const struct sf_sql_table *table);

#endif
