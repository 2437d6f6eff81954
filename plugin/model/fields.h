/* SPDX-License-Identifier: LGPL-2.1 */
/* What a field is, how to find one by name, and how to read it. model/tables.h lists them. */
#ifndef SF_MODEL_FIELDS_H
#define SF_MODEL_FIELDS_H

#include "data-src.h"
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
	SF_TYPE_INTEGER, /* of a probe and signed, or of a tracepoint and perhaps signed */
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
	SF_TYPE_SPAN,
	SF_TYPE_INSTANCE,
	SF_TYPE_STRING, /* of a tracepoint */
};

/* How a value is written in JSON, SQL and text. */
enum sf_shape {
	SF_AS_DECIMAL,
	SF_AS_SIGNED, /* of 32 or 64 bits */
	SF_AS_HEX,
	SF_AS_BOOL,
	SF_AS_WAIT_START,
	SF_AS_FRAME, /* the id of a row in SQL */
	SF_AS_STACK, /* likewise */
	/* Text from the traced machine. */
	SF_AS_COMM,
	SF_AS_STATE,
	SF_AS_NAME,
	SF_AS_ARGS, /* a tracepoint's or a power event's fields, as JSON */
	/* Words of ours. */
	SF_AS_FLAGS,
	SF_AS_KIND,
	SF_AS_MODE,
	SF_AS_MEM,
	SF_AS_CUT,
	SF_AS_EVT_TYPE,
	SF_AS_VECTOR_NAME,
	SF_AS_POWER_TYPE,
	SF_AS_REASON,
};

/* Where a value comes from, which decides the events that have it and who can filter on it. */
enum sf_from {
	SF_FROM_TASK = 1 << 0,	  /* the current task_struct */
	SF_FROM_SAMPLE = 1 << 1,  /* any perf event that is sampled */
	SF_FROM_DRIVER = 1 << 2,  /* the event's driver, before it calls the BPF program */
	SF_FROM_ADDRESS = 1 << 3, /* the sample's data address */
	/* perf_prepare_sample() walks them, which old kernels call only after the BPF program. */
	SF_FROM_PAGE_TABLES = 1 << 4,
	SF_FROM_WAIT = 1 << 5,
};

struct sf_field {
	const char *name;
	u64 needs;  /* SF_HAS_*; 0 if every record of a kind that lists it has it */
	u16 offset; /* in struct sf_record, and so in struct sf_values, which comes first */
	u16 size;   /* 0 for what is reached through a pointer */

	/* For the plan. */
	enum sf_from from;
	u64 sample_type;    /* the PERF_SAMPLE_* bit that asks for it, where it is optional */
	const char *option; /* of record, which adds it */

	/* For filters and sort keys. */
	const char *help;
	const char *aliases[3];
	const char *sort_key;	      /* what perf report --sort calls it, if that differs */
	struct tep_format_field *arg; /* a tracepoint's field, which lies in the raw data */
	enum sf_type type;
	bool yields; /* a tracepoint's field of this name comes first, as it did in release 0.1.0 */
	u8 truth;    /* the value that the field's name alone asks for, if it can stand alone */

	/* For trace.dat. */
	u8 tag;	 /* in the tail of a kind that has no fixed field for it; even, from 32 */
	u8 mask; /* the bits that this version knows, or 0; any makes a boolean true */

	/* For output. */
	const char *key;	  /* in JSON and SQL, if that is not @name */
	const char *script_field; /* what perf script -F calls it, for those in sf_script_last */
	enum sf_shape shape;
	bool hidden; /* the event's print format leaves the number out */
	bool sparse; /* 0 is left out */
	u8 schema;   /* the version of SQL's that added its column, if not the first */
	bool small;  /* SQL's 32-bit integer holds it, whatever its size */
};

/* By enum sf_field_id. A filter can name the first sf_nr_fields. */
extern const struct sf_field *const sf_fields;
extern const size_t sf_nr_fields;

/* SF_HAS_* of the fields that come from any of @from. */
u64 sf_fields_from(enum sf_from from);
/* From SF_HAS_* to PERF_SAMPLE_*, and back, for the values that a sample may do without. */
u64 sf_fields_to_sample_type(u64 has);
u64 sf_fields_of_sample_type(u64 sample_type);

/* By its name or an alias, in any letter case; or NULL. */
const struct sf_field *sf_field_find(const char *name);

/*
 * Likewise, but it also finds the fields of @event's tracepoint, as NAME or args.NAME. @event may
 * be NULL. Returns 0, -ENOENT, or -EOPNOTSUPP for an array that is not a string.
 */
int sf_field_lookup(const struct sf_event *event, const char *name, struct sf_field *field);

/* Whether a tracepoint's field called @name must be written args.NAME. */
bool sf_field_hides(const char *name);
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

static inline enum sf_mem_part sf_field_mem_part(const struct sf_field *field)
{
	return field->offset - offsetof(struct sf_values, mem);
}

static inline const void *sf_field_member(const struct sf_field *field,
					  const struct sf_record *record)
{
	return (const char *)record + field->offset;
}

/* The member's number, whether @record has the value or not. */
static sf_always_inline u64 sf_field_load(const struct sf_field *field,
					  const struct sf_record *record)
{
	const void *member = sf_field_member(field, record);

	if (field->size == 8)
		return *(const u64 *)member;
	if (field->size == 4)
		return *(const u32 *)member;
	return field->size == 2 ? *(const u16 *)member : *(const u8 *)member;
}

/* Each of these returns false or NULL if @record lacks the value, which a filter calls na. */

/* The number as it is stored, sign-extended if it is signed. */
bool sf_field_number(const struct sf_field *field, const struct sf_record *record, u64 *value);
/* Of sym, dso, mapping, cgroup, span and instance. */
const struct sf_name *sf_field_name(const struct sf_field *field, const struct sf_record *record);
/* Of comm, process and a tracepoint's string. The text may have no zero after it. */
const char *sf_field_chars(const struct sf_field *field, const struct sf_record *record,
			   size_t *len);

/* Equal values have equal keys. That of a text field is the id of a name in @session. */
bool sf_field_key(const struct sf_field *field, struct sf_session *session,
		  const struct sf_record *record, u64 *key);

#endif
