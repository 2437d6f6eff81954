/* SPDX-License-Identifier: LGPL-2.1 */
/* Builds a row, value by value in the order of its table's columns. */
#ifndef SF_EXPORT_SQL_ROW_H
#define SF_EXPORT_SQL_ROW_H

#include "output/export/sql.h"

/* Zeroed but for @db, it is ready. */
struct sf_sql_row {
	struct sf_sql_db *db;
	size_t count;
	struct sf_sql_value values[SF_SQL_MAX_COLUMNS];
	SF_VEC(char *) repaired; /* copies of text that was not valid UTF-8 */
	int error;		 /* of the first insert that failed; later rows are dropped */
	struct sf_error err;
};

/* Each puts NULL unless @present. A u64 from 2^63 on is stored as the negative with its bits. */
static inline void sf_sql_number_if(struct sf_sql_row *row, bool present, s64 number)
{
	row->values[row->count++] = (struct sf_sql_value){ .present = present, .number = number };
}

static inline void sf_sql_number(struct sf_sql_row *row, s64 number)
{
	sf_sql_number_if(row, true, number);
}

/* For ids and other numbers where 0 means none. */
static inline void sf_sql_nonzero(struct sf_sql_row *row, s64 number)
{
	sf_sql_number_if(row, number != 0, number);
}

/* A NULL @text is NULL. It must last until the row is inserted. Invalid UTF-8 becomes U+FFFD. */
void sf_sql_bytes(struct sf_sql_row *row, const char *text, size_t len);

static inline void sf_sql_text(struct sf_sql_row *row, const char *text)
{
	sf_sql_bytes(row, text, text ? strlen(text) : 0);
}

static inline void sf_sql_name(struct sf_sql_row *row, const struct sf_name *name)
{
	sf_sql_bytes(row, name ? name->text : NULL, name ? name->len : 0);
}

/* Inserts the row, and starts the next. */
void sf_sql_insert(struct sf_sql_row *row, enum sf_sql_table_id table);

#endif
