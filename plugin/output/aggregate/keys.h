/* SPDX-License-Identifier: LGPL-2.1 */
/* Sort keys: every filter field, and some that only a report has. Each value is one number. */
#ifndef SF_AGGREGATE_KEYS_H
#define SF_AGGREGATE_KEYS_H

#include "output/aggregate/chains.h"
#include "output/aggregate/table.h"

#define SF_MAX_KEYS 16

struct sf_keys;

/*
 * A record's values. Bit n of @lacking says that it has none for key n, whose value is then 0.
 * The functions here touch no more of @at than there are keys.
 */
struct sf_key_values {
	u64 lacking;
	u64 at[SF_MAX_KEYS];
};

/*
 * Parses @sort, or @fallback if that is NULL. A key in @sort that no event has is a usage error.
 * @columns has the names of the report's own cells, with commas between; a key with such a name is
 * shown as key_NAME.
 */
int sf_keys_new(struct sf_session *session, const char *sort, const char *fallback,
		const char *columns, struct sf_keys **keys, struct sf_error *err);
void sf_keys_free(struct sf_keys *keys);

/* Before any record: how the keys that are stacks keep those. The default grain is SF_GRAIN_SITE.
 */
void sf_keys_shape_stacks(struct sf_keys *keys, enum sf_grain grain, bool skips_scheduler);

size_t sf_keys_count(const struct sf_keys *keys);
u64 sf_keys_wants(const struct sf_keys *keys); /* SF_HAS_* */

void sf_keys_read(struct sf_keys *keys, const struct sf_record *record,
		  struct sf_key_values *values);

/* Whether any key depends on the frame (sym, dso, srcline, ip), and the grain that it needs. */
bool sf_keys_follow_frames(const struct sf_keys *keys, enum sf_grain *grain);
/* Changes the values of those keys to what a record in @frame would have. */
void sf_keys_move(struct sf_keys *keys, const struct sf_frame *frame, struct sf_key_values *values);

/* Orders rows that are otherwise equal: names by their text, the rest by number. */
int sf_keys_compare(const struct sf_keys *keys, const struct sf_key_values *a,
		    const struct sf_key_values *b);

/* Adds a cell for each key to the table's row. */
void sf_keys_put(const struct sf_keys *keys, const struct sf_key_values *values,
		 struct sf_table *table);
/* Likewise for a row that has no values at all. */
void sf_keys_put_blanks(const struct sf_keys *keys, struct sf_table *table);
/* Those cells as a terminal would show them, with newlines between, for the caller to free. */
char *sf_keys_text(const struct sf_keys *keys, const struct sf_key_values *values,
		   const struct sf_event *event);

#endif
