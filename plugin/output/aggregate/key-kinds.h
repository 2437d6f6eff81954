/* SPDX-License-Identifier: LGPL-2.1 */
/* How each kind of sort key is read and shown. Only keys.c and key-kinds.c need this. */
#ifndef SF_AGGREGATE_KEY_KINDS_H
#define SF_AGGREGATE_KEY_KINDS_H

#include "model/fields.h"
#include "output/aggregate/chains.h"
#include "output/aggregate/table.h"

struct sf_key_kind;

struct sf_key {
	const struct sf_key_kind *kind;
	struct sf_session *session;
	char *name;  /* as a filter would spell it */
	char *label; /* of its cell */
	struct sf_field field;
	SF_VEC(struct sf_field) args; /* by event, if the key is a tracepoint's field */
	SF_VEC(u32) lines;	      /* by frame: 1 + the id of its "file:line", or 0 */
	SF_VEC(u32) line_order;	      /* by that id: from 1 as records reach the lines, else 0 */
	u32 nr_reached;
	struct sf_chains chains;
	struct sf_map tasks;
	SF_VEC(const void *) objects; /* the chains or tasks that values stand for */
};

struct sf_key_kind {
	const char *name;
	u64 needs; /* SF_HAS_*: what an event must have */
	u64 wants; /* SF_HAS_*: what else the key uses */
	bool (*read)(struct sf_key *key, const struct sf_record *record, u64 *value);
	void (*put)(const struct sf_key *key, u64 value, struct sf_table *table);
	void (*put_none)(const struct sf_key *key, struct sf_table *table); /* may be NULL */
	bool below; /* text has it under the row */
};

/* The keys that are no filter field, or that differ from the field of their name. */
extern const struct sf_key_kind sf_key_kinds[];
extern const size_t sf_nr_key_kinds;

/* A filter field, and a tracepoint's field. Both have key->field filled in. */
extern const struct sf_key_kind sf_key_field, sf_key_argument;

void sf_key_release(struct sf_key *key);

#endif
