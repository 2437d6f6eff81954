// SPDX-License-Identifier: LGPL-2.1
#include "output/export/sql-row.h"

#include <assert.h>

#include "utf8.h"

static size_t valid_length(const char *text, size_t len)
{
	size_t at = 0, step = 1;

	while (at < len && step) {
		step = sf_utf8_length(text + at, len - at);
		at += step;
	}
	return at;
}

/* PostgreSQL refuses such text, and SQLite's readers do. */
static char *repair(const char *text, size_t len)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t at = 0; at < len; at++) {
		size_t valid = valid_length(text + at, len - at);

		sf_out_bytes(&out, text + at, valid);
		at += valid;
		if (at < len)
			sf_out_str(&out, "\357\277\275");
	}
	return sf_out_take(&out);
}

void sf_sql_bytes(struct sf_sql_row *row, const char *text, size_t len)
{
	if (text && sf_unlikely(valid_length(text, len) < len)) {
		text = *sf_vec_add(&row->repaired) = repair(text, len);
		len = strlen(text);
	}
	row->values[row->count++] =
		(struct sf_sql_value){ .present = text, .len = len, .text = text };
}

void sf_sql_insert(struct sf_sql_row *row, enum sf_sql_table_id table)
{
	assert(row->count == sf_sql_table(table)->nr_columns);
	if (!row->error)
		row->error = row->db->insert(row->db, table, row->values, &row->err);
	row->count = 0;
	while (row->repaired.count)
		free(row->repaired.at[--row->repaired.count]);
}
