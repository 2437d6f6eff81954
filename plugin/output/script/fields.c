// SPDX-License-Identifier: LGPL-2.1
#include "output/script/fields.h"

#include "base/out.h"
#include "model/tables.h"

static const struct column {
	const char *name;
	u32 field;
	u64 needs;
	const char *option; /* of record, which gives it */
} columns[] = {
	{ "comm", SF_F_COMM },
	{ "pid", SF_F_PID },
	{ "tid", SF_F_TID },
	{ "cpu", SF_F_CPU, SF_HAS_CPU, "--sample-cpu" },
	{ "misc", SF_F_MISC },
	{ "time", SF_F_TIME, SF_HAS_TIME, "-T" },
	{ "period", SF_F_PERIOD },
	{ "event", SF_F_EVENT },
	{ "flags", SF_F_FLAGS },
	{ "trace", SF_F_TRACE },
	{ "synth", SF_F_SYNTH },
	{ "addr", SF_F_ADDR, SF_HAS_ADDR, "-d" },
	{ "data_src", SF_F_DATA_SRC, SF_HAS_DATA_SRC, "-d on an event that samples memory" },
	{ "weight", SF_F_WEIGHT, SF_HAS_WEIGHT, "-W" },
	{ "ins_lat", SF_F_INS_LAT, SF_HAS_WEIGHTS, "-W" },
	{ "retire_lat", SF_F_RETIRE_LAT, SF_HAS_WEIGHTS, "-W" },
	{ "cgroup", SF_F_CGROUP, SF_HAS_CGROUP, "--all-cgroups" },
	{ "mapping", SF_F_MAPPING, SF_HAS_ADDR, "-d" },
	{ "ibs", SF_F_IBS, SF_HAS_RAW, "-R" },
	{ "ip", SF_F_IP },
	{ "sym", SF_F_SYM },
	{ "symoff", SF_F_SYMOFF },
	{ "dso", SF_F_DSO },
	{ "srcline", SF_F_SRCLINE },
	{ "brstack", SF_F_BRSTACK, SF_HAS_BRANCHES, "perf record -b" },
};

#define NR_COLUMNS (ARRAY_SIZE(columns) + sf_script_last.count)

static struct column column_at(size_t index)
{
	const struct sf_field *field;

	if (index < ARRAY_SIZE(columns))
		return columns[index];
	index -= ARRAY_SIZE(columns);
	field = &sf_fields[sf_script_last.at[index]];
	return (struct column){ field->script_field, SF_F_LAST << index, field->needs,
				field->option };
}

/* A recording does not say which of perf's types a sampled event had. */
static const struct {
	const char *name;
	enum sf_script_class class;
} types[] = {
	{ "hw", SF_SCRIPT_SAMPLE },    { "sw", SF_SCRIPT_SAMPLE },   { "raw", SF_SCRIPT_SAMPLE },
	{ "break", SF_SCRIPT_SAMPLE }, { "trace", SF_SCRIPT_TRACE }, { "synth", SF_SCRIPT_SYNTH },
};

static int refuse_field(const char *name, struct sf_error *err)
{
	const char *names[ARRAY_SIZE(columns) + SF_MAX_LISTED], *nearest;
	sf_cleanup(free) char *list = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	for (size_t i = 0; i < NR_COLUMNS; i++) {
		names[i] = column_at(i).name;
		sf_out_printf(&out, "%s%s", i ? ", " : "", names[i]);
	}
	list = sf_out_take(&out);
	nearest = sf_nearest_word(name, names, NR_COLUMNS);
	if (nearest)
		return sf_fail_usage(err, "-F has no field '%s'; did you mean %s?", name, nearest);
	return sf_fail_usage(err, "-F has no field '%s'\n-F takes: %s", name, list);
}

static u32 find_field(const char *name)
{
	for (size_t i = 0; i < NR_COLUMNS; i++)
		if (!strcasecmp(name, column_at(i).name))
			return column_at(i).field;
	return 0;
}

static int parse_list(struct sf_script_fields *fields, const char *list, struct sf_error *err)
{
	sf_cleanup(free) char *copy = sf_strdup(list);
	bool relative = strpbrk(list, "+-") == list;
	char *rest = copy, *name;

	if (!relative)
		*fields = (struct sf_script_fields){ .replaced = true };
	while ((name = strsep(&rest, ", "))) {
		char sign = *name;
		bool has_sign = sign == '+' || sign == '-';
		u32 field = find_field(name + has_sign);

		if (!sign)
			continue;
		if (!field)
			return refuse_field(name + has_sign, err);
		fields->added = sign == '-' ? fields->added & ~field : fields->added | field;
		fields->removed = sign == '-' ? fields->removed | field : fields->removed & ~field;
	}
	if (fields->replaced && !fields->added)
		return sf_fail_usage(err,
				     "-F leaves nothing to print; name a field, as in -F comm,ip");
	return 0;
}

int sf_script_fields_parse(struct sf_script_fields fields[SF_SCRIPT_CLASSES], const char *list,
			   struct sf_error *err)
{
	size_t len = strcspn(list, ":");
	int ret = 0;

	if (!list[len]) {
		for (int class = 0; !ret && class < SF_SCRIPT_CLASSES; class ++)
			ret = parse_list(&fields[class], list, err);
		return ret;
	}
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strlen(types[i].name) == len && !strncmp(list, types[i].name, len))
			return parse_list(&fields[types[i].class], list + len + 1, err);
	return sf_fail_usage(err,
			     "-F has no type '%.*s'; it takes hw, sw, raw, break, trace, synth",
			     (int)len, list);
}

enum sf_script_class sf_script_class_of(const struct sf_event *event)
{
	if (event->raw == SF_RAW_TRACEPOINT)
		return SF_SCRIPT_TRACE;
	return event->fields & SF_HAS_FLAGS ? SF_SCRIPT_SYNTH : SF_SCRIPT_SAMPLE;
}

static u32 default_fields(const struct sf_event *event)
{
	u32 fields =
		SF_F_COMM | SF_F_TID | SF_F_CPU | SF_F_TIME | SF_F_EVENT | SF_F_TRACE | SF_F_SYNTH;

	/* A tracepoint is always in the same function. */
	if (event->raw != SF_RAW_TRACEPOINT || event->fields & SF_HAS_STACK)
		fields |= SF_F_IP | SF_F_SYM | SF_F_SYMOFF | SF_F_DSO;
	if (event->kind == SF_KIND_BRANCH)
		return fields | SF_F_PERIOD | SF_F_FLAGS | SF_F_ADDR;
	if (event->kind == SF_KIND_SAMPLE && sf_script_class_of(event) == SF_SCRIPT_SAMPLE)
		return fields | SF_F_PERIOD | SF_F_ADDR | SF_F_DATA_SRC | SF_F_WEIGHT | SF_F_IBS;
	return fields;
}

u32 sf_script_fields_of(const struct sf_script_fields fields[SF_SCRIPT_CLASSES],
			const struct sf_event *event)
{
	const struct sf_script_fields *own = &fields[sf_script_class_of(event)];

	return ((own->replaced ? 0 : default_fields(event)) | own->added) & ~own->removed;
}

void sf_script_fields_check(const struct sf_script_fields fields[SF_SCRIPT_CLASSES],
			    const struct sf_session *session)
{
	u32 asked = 0;
	u64 has = 0;

	sf_vec_for_each(event, &session->events) {
		asked |= fields[sf_script_class_of(*event)].added;
		has |= (*event)->fields;
	}
	for (size_t i = 0; i < NR_COLUMNS; i++)
		if (asked & column_at(i).field && column_at(i).needs & ~has)
			sf_warn("no event here has %s; it is recorded with %s", column_at(i).name,
				column_at(i).option);
}
