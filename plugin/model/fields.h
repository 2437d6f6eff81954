/* SPDX-License-Identifier: LGPL-2.1 */
/* The fields of a record by name: one table for the checker, both evaluators, sorting and help. */
#ifndef SF_MODEL_FIELDS_H
#define SF_MODEL_FIELDS_H

#include "model/session.h"

struct tep_format_field;

enum sf_type {
	SF_TYPE_NUMBER,
	SF_TYPE_CPU,
	SF_TYPE_ADDRESS,
	SF_TYPE_SIZE,
	SF_TYPE_TIME,
	SF_TYPE_DURATION,
	SF_TYPE_USER,
	SF_TYPE_GROUP,
	SF_TYPE_VECTOR,
	SF_TYPE_INTEGER, /* of a tracepoint, and perhaps signed */
	/* These have a word for each value. */
	SF_TYPE_BOOL,
	SF_TYPE_MEM,
	SF_TYPE_STATE,
	SF_TYPE_EVT,
	/* And these are text. */
	SF_TYPE_COMM,
	SF_TYPE_EVENT,
	SF_TYPE_SYM,
	SF_TYPE_DSO,
	SF_TYPE_STACK, /* many functions at once, so it has no key */
	SF_TYPE_MAPPING,
	SF_TYPE_CGROUP,
	SF_TYPE_STRING, /* of a tracepoint */
};

struct sf_field {
	const char *name;
	enum sf_type type;
	u64 needs;  /* SF_HAS_* */
	u16 offset; /* in struct sf_values, if it is there */
	u16 size;
	u8 truth; /* the value that the field's name alone asks for, if it can stand alone */
	const char *help;
	const char *aliases[3];
	struct tep_format_field *arg; /* a tracepoint's field, which lies in the raw data */
};

extern const struct sf_field sf_fields[];
extern const size_t sf_nr_fields;

/* By its name or an alias, in any letter case; or NULL. */
const struct sf_field *sf_field_find(const char *name);

/*
 * Likewise, but it also finds the fields of @event's tracepoint, as NAME or args.NAME. @event may
 * be NULL. Returns 0, -ENOENT, or -EOPNOTSUPP for an array that is not a string.
 */
int sf_field_lookup(const struct sf_event *event, const char *name, struct sf_field *field);

/* The field of @event, which may be NULL, that @typed most likely misspells; or NULL. */
const char *sf_field_suggest(const struct sf_event *event, const char *typed);

static inline bool sf_field_is_text(const struct sf_field *field)
{
	return field->type >= SF_TYPE_COMM;
}

static inline bool sf_field_has_words(const struct sf_field *field)
{
	return field->type >= SF_TYPE_BOOL && !sf_field_is_text(field);
}

bool sf_field_is_signed(const struct sf_field *field);

/* Each of these returns false or NULL if @record lacks the value, which a filter calls na. */

/* The number as it is stored, sign-extended if it is signed. */
bool sf_field_number(const struct sf_field *field, const struct sf_record *record, u64 *value);
/* Of sym, dso, mapping and cgroup. */
const struct sf_name *sf_field_name(const struct sf_field *field, const struct sf_record *record);
/* Of comm, process and a tracepoint's string. The text may have no zero after it. */
const char *sf_field_chars(const struct sf_field *field, const struct sf_record *record,
			   size_t *len);

/* Equal values have equal keys. That of a text field is the id of a name in @session. */
bool sf_field_key(const struct sf_field *field, struct sf_session *session,
		  const struct sf_record *record, u64 *key);

#endif
