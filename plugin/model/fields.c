// SPDX-License-Identifier: LGPL-2.1
#include "model/fields.h"

#include <event-parse.h>

#include "model/syscall-args.h"
#include "model/tables.h"

#define ARGS_PREFIX "args."

_Static_assert(offsetof(struct sf_record, v) == 0, "a filter in BPF uses the same offsets");

const struct sf_kind_info *const sf_kinds = sf_kind_table;
const struct sf_field *const sf_fields = sf_field_table;
const size_t sf_nr_fields = SF_NAMED_FIELDS;

u64 sf_fields_from(enum sf_from from)
{
	u64 has = 0;

	for (size_t i = 0; i < SF_FIELDS; i++)
		has |= sf_fields[i].from & from ? sf_fields[i].needs : 0;
	return has;
}

u64 sf_fields_to_sample_type(u64 has)
{
	u64 type = 0;

	for (size_t i = 0; i < SF_FIELDS; i++)
		type |= sf_fields[i].needs & has ? sf_fields[i].sample_type : 0;
	/* The kernel refuses both at once, and the struct includes the plain weight. */
	return type & PERF_SAMPLE_WEIGHT_STRUCT ? type & ~(u64)PERF_SAMPLE_WEIGHT : type;
}

u64 sf_fields_of_sample_type(u64 sample_type)
{
	u64 has = 0;

	for (size_t i = 0; i < SF_FIELDS; i++)
		has |= sf_fields[i].sample_type & sample_type ? sf_fields[i].needs : 0;
	return has;
}

const struct sf_field *sf_field_find(const char *name)
{
	for (const struct sf_field *field = sf_fields; field < sf_fields + sf_nr_fields; field++) {
		if (!strcasecmp(name, field->name))
			return field;
		for (const char *const *alias = field->aliases; *alias; alias++)
			if (!strcasecmp(name, *alias))
				return field;
	}
	return NULL;
}

static struct tep_format_field *find_arg(struct tep_event *tracepoint, const char *name)
{
	struct tep_format_field *exact = tep_find_any_field(tracepoint, name);
	struct tep_format_field *lists[] = { tracepoint->format.fields,
					     tracepoint->format.common_fields };

	for (size_t i = 0; !exact && i < ARRAY_SIZE(lists); i++)
		for (struct tep_format_field *arg = lists[i]; arg; arg = arg->next)
			if (!strcasecmp(name, arg->name))
				return arg;
	return exact;
}

static int describe_arg(struct tep_format_field *arg, struct sf_field *field)
{
	bool array = arg->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC);

	*field = (struct sf_field){ .name = arg->name, .needs = SF_HAS_RAW, .arg = arg };
	if (arg->offset < 0 || arg->size < 0 || arg->size > UINT16_MAX)
		return -EOPNOTSUPP;
	field->size = sf_signed_syscall_arg(arg) ?: (unsigned int)arg->size;
	/* libtraceevent takes arrays of u8 for strings too, but those hold addresses and such. */
	if (array && strstr(arg->type, "char")) {
		field->type = SF_TYPE_STRING;
		return !(arg->flags & TEP_FIELD_IS_DYNAMIC) || arg->size == 4 ? 0 : -EOPNOTSUPP;
	}
	field->type = SF_TYPE_INTEGER;
	return !array && arg->size <= 8 && __builtin_popcount(arg->size) == 1 ? 0 : -EOPNOTSUPP;
}

bool sf_field_hides(const char *name)
{
	const struct sf_field *known = sf_field_find(name);

	return known && !known->yields;
}

int sf_field_lookup(const struct sf_event *event, const char *name, struct sf_field *field)
{
	const struct sf_field *known = sf_field_find(name);
	struct tep_format_field *arg = NULL;

	if (event && event->tracepoint && !sf_field_hides(name)) {
		bool prefixed = !strncasecmp(name, ARGS_PREFIX, strlen(ARGS_PREFIX));

		arg = find_arg(event->tracepoint, name + (prefixed ? strlen(ARGS_PREFIX) : 0));
	}
	if (arg)
		return describe_arg(arg, field);
	if (known)
		*field = *known;
	return known ? 0 : -ENOENT;
}

const char *sf_field_suggest(const struct sf_event *event, const char *typed)
{
	SF_VEC(const char *) names = { 0 };
	bool args_only = !strncasecmp(typed, ARGS_PREFIX, strlen(ARGS_PREFIX));
	const char *nearest;

	if (event && event->tracepoint)
		for (struct tep_format_field *arg = event->tracepoint->format.fields; arg;
		     arg = arg->next)
			*sf_vec_add(&names) = arg->name;
	for (size_t i = 0; !args_only && i < sf_nr_fields; i++) {
		*sf_vec_add(&names) = sf_fields[i].name;
		for (const char *const *alias = sf_fields[i].aliases; *alias; alias++)
			*sf_vec_add(&names) = *alias;
	}
	nearest = sf_nearest_word(args_only ? typed + strlen(ARGS_PREFIX) : typed, names.at,
				  names.count);
	free(names.at);
	return nearest;
}

bool sf_field_is_signed(const struct sf_field *field)
{
	return field->type == SF_TYPE_INTEGER &&
	       (!field->arg || sf_signed_syscall_arg(field->arg) ||
		field->arg->flags & TEP_FIELD_IS_SIGNED);
}

static const char *raw_bytes(const struct sf_record *record, u64 offset, u64 size)
{
	if (!sf_record_has(record, SF_HAS_RAW) || offset + size > record->raw_size)
		return NULL;
	return (const char *)record->raw + offset;
}

static bool read_arg(const struct sf_field *field, const struct sf_record *record, u64 *value)
{
	const char *bytes = raw_bytes(record, field->arg->offset, field->arg->size);
	unsigned int spare = 64 - 8 * field->size;
	u64 aligned;

	if (!bytes)
		return false;
	memcpy(&aligned, bytes, field->arg->size);
	*value = tep_read_number(field->arg->event->tep, &aligned, field->arg->size);
	if (sf_field_is_signed(field))
		*value = (s64)(*value << spare) >> spare;
	return true;
}

bool sf_field_number(const struct sf_field *field, const struct sf_record *record, u64 *value)
{
	if (field->arg)
		return read_arg(field, record, value);
	if (!sf_record_has(record, field->needs))
		return false;
	*value = sf_field_load(field, record);
	return *value || field->type != SF_TYPE_MEM;
}

const struct sf_name *sf_field_name(const struct sf_field *field, const struct sf_record *record)
{
	if (!sf_record_has(record, field->needs))
		return NULL;
	if (field->type == SF_TYPE_MAPPING)
		return record->mapping;
	if (field->type == SF_TYPE_CGROUP)
		return record->cgroup_path;
	if (field->type == SF_TYPE_SPAN)
		return record->span;
	if (field->type == SF_TYPE_INSTANCE)
		return record->trace.instance;
	if (!record->frame)
		return NULL;
	return field->type == SF_TYPE_SYM ? record->frame->sym : record->frame->dso;
}

static const char *arg_chars(const struct sf_field *field, const struct sf_record *record,
			     size_t *room)
{
	u64 offset = field->arg->offset, location;

	*room = field->size;
	if (field->arg->flags & TEP_FIELD_IS_DYNAMIC) {
		if (!read_arg(field, record, &location))
			return NULL;
		offset = field->arg->flags & TEP_FIELD_IS_RELATIVE ? offset + field->size : 0;
		offset += location & 0xffff;
		*room = location >> 16;
	} else if (!field->size && offset < record->raw_size) {
		*room = record->raw_size - offset; /* "char buf[]" runs to the record's end */
	}
	return raw_bytes(record, offset, *room);
}

const char *sf_field_chars(const struct sf_field *field, const struct sf_record *record,
			   size_t *len)
{
	static const char interrupt[SF_COMM_LEN] = SF_INTERRUPT;
	const char *chars = sf_field_member(field, record);
	size_t room = SF_COMM_LEN;

	if (field->arg)
		chars = arg_chars(field, record, &room);
	else if (field->needs == SF_HAS_WAKER && sf_record_has(record, SF_HAS_WAKER) &&
		 record->wait.waker.interrupt)
		chars = interrupt;
	if (!chars || !sf_record_has(record, field->needs))
		return NULL;
	*len = strnlen(chars, room);
	return chars;
}

static const struct sf_name *text_key(const struct sf_field *field, struct sf_session *session,
				      const struct sf_record *record)
{
	const char *chars;
	char id[24];
	size_t len;

	switch (field->type) {
	case SF_TYPE_EVENT:
		return sf_session_str(session, record->event->name);
	case SF_TYPE_COMM:
	case SF_TYPE_STRING:
		chars = sf_field_chars(field, record, &len);
		return chars ? sf_session_name(session, chars, len) : NULL;
	case SF_TYPE_STACK:
		return NULL;
	case SF_TYPE_CGROUP:
		if (!sf_record_has(record, SF_HAS_CGROUP) || record->cgroup_path)
			return sf_field_name(field, record);
		snprintf(id, sizeof(id), "%llu", record->v.cgroup);
		return sf_session_str(session, id);
	default:
		return sf_field_name(field, record);
	}
}

bool sf_field_key(const struct sf_field *field, struct sf_session *session,
		  const struct sf_record *record, u64 *key)
{
	const struct sf_name *name;

	if (sf_field_is_text(field)) {
		name = text_key(field, session, record);
		*key = name ? name->id : 0;
		return name;
	}
	if (!sf_field_number(field, record, key))
		return false;
	if (field->type == SF_TYPE_BOOL)
		*key = field->mask ? *key != 0 : *key == field->truth;
	return true;
}
