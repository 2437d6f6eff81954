// SPDX-License-Identifier: LGPL-2.1
#include "model/fields.h"

#include <event-parse.h>

#include "data-src.h"

#define ARGS_PREFIX "args."

#define AT(member) offsetof(struct sf_values, member), sizeof(((struct sf_values *)NULL)->member)
#define ELSEWHERE  0, 0
#define FIELD(name, type, needs, where, ...)                                \
	{                                                                   \
		name, SF_TYPE_##type, SF_HAS_##needs, where, 0, __VA_ARGS__ \
	}
/* One whose name alone is a comparison with @truth. */
#define FLAG(name, type, needs, where, truth, ...)                              \
	{                                                                       \
		name, SF_TYPE_##type, SF_HAS_##needs, where, truth, __VA_ARGS__ \
	}

/* clang-format off */
const struct sf_field sf_fields[] = {
	{ "event", SF_TYPE_EVENT, .help = "the event's name" },
	FIELD("time", TIME, TIME, AT(time), "the time stamp"),
	FIELD("elapsed", DURATION, TIME, AT(elapsed), "time since the recording began"),
	FIELD("period", NUMBER, PERIOD, AT(period), "how many events the sample stands for"),
	FIELD("cpu", CPU, CPU, AT(cpu), "the CPU"),
	FIELD("pid", NUMBER, TID, AT(pid), "the process's id"),
	FIELD("tid", NUMBER, TID, AT(tid), "the thread's id"),
	FIELD("comm", COMM, COMM, AT(comm), "the thread's name"),
	FIELD("process", COMM, PROCESS, AT(process), "the process's name"),
	FIELD("uid", USER, UID, AT(uid), "the real user"),
	FIELD("gid", GROUP, UID, AT(gid), "the real group"),
	FIELD("cgroup", CGROUP, CGROUP, AT(cgroup), "the task's own cgroup"),
	FIELD("id", NUMBER, ID, AT(id), "the kernel's id for the event"),

	FIELD("ip", ADDRESS, IP, AT(ip), "the instruction's address"),
	FLAG("kernel", BOOL, MODE, AT(mode), SF_MODE_KERNEL, "the CPU was in the kernel"),
	FLAG("user", BOOL, MODE, AT(mode), SF_MODE_USER, "the CPU was in user space"),
	FIELD("sym", SYM, FRAME, ELSEWHERE, "the function"),
	FIELD("dso", DSO, FRAME, ELSEWHERE, "the function's file"),
	FIELD("stack", STACK, STACK, ELSEWHERE, "any function on the stack, inlined or not"),
	FIELD("code_pgsz", SIZE, CODE_PGSZ, AT(code_pgsz), "the size of the page at ip"),
	FIELD("txn", ADDRESS, TXN, AT(txn), "transaction flags"),

	FIELD("addr", ADDRESS, ADDR, AT(addr), "the data's address, or a branch's target"),
	FIELD("phys_addr", ADDRESS, PHYS_ADDR, AT(phys_addr), "the data's physical address"),
	FIELD("data_pgsz", SIZE, DATA_PGSZ, AT(data_pgsz), "the size of the page at addr"),
	FIELD("mapping", MAPPING, MAPPING, ELSEWHERE, "where addr lies: heap, stack, anon or a file"),
	FIELD("weight", NUMBER, WEIGHT, AT(weight), "the access's latency in cycles", { "weight1" }),
	FIELD("weight2", NUMBER, WEIGHTS, AT(weight2), "the instruction's latency", { "ins_lat" }),
	FIELD("weight3", NUMBER, WEIGHTS, AT(weight3), "pipeline or retirement latency",
	      { "p_stage_cyc", "retire_lat" }),
	FIELD("mem_op", MEM, DATA_SRC, AT(mem.op), "the kind of access"),
	FIELD("mem_lvl", MEM, DATA_SRC, AT(mem.lvl), "what served the access", { "mem_lvlnum" }),
	FLAG("mem_remote", MEM, DATA_SRC, AT(mem.remote), SF_MEM_REMOTE_REMOTE,
	     "whether a remote cache or node served it"),
	FIELD("mem_hops", MEM, DATA_SRC, AT(mem.hops), "how remote that was"),
	FIELD("mem_snoop", MEM, DATA_SRC, AT(mem.snoop), "what other caches answered"),
	FIELD("mem_dtlb", MEM, DATA_SRC, AT(mem.dtlb), "what translated the address"),
	FLAG("mem_lock", MEM, DATA_SRC, AT(mem.lock), SF_MEM_LOCK_LOCKED,
	     "whether the access was locked"),
	FIELD("mem_blk", MEM, DATA_SRC, AT(mem.blk), "what blocked the load"),

	FIELD("duration", DURATION, DURATION, AT(duration), "the length of a wait"),
	FIELD("runnable", DURATION, RUNNABLE, AT(runnable), "the part of it spent waiting for a CPU"),
	FIELD("state", STATE, STATE, AT(state), "the task's state in a wait; R is preempted"),

	FIELD("evt_type", EVT, EVT_TYPE, AT(evt_type), "the type of an Intel PT event"),
	FIELD("vector", VECTOR, VECTOR, AT(vector), "its interrupt vector"),
	FLAG("iflag", BOOL, IFLAG, AT(iflag), 1, "the interrupt flag's new value"),
};
/* clang-format on */

const size_t sf_nr_fields = ARRAY_SIZE(sf_fields);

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
	field->size = arg->size;
	/* libtraceevent takes arrays of u8 for strings too, but those hold addresses and such. */
	if (array && strstr(arg->type, "char")) {
		field->type = SF_TYPE_STRING;
		return !(arg->flags & TEP_FIELD_IS_DYNAMIC) || arg->size == 4 ? 0 : -EOPNOTSUPP;
	}
	field->type = SF_TYPE_INTEGER;
	return !array && arg->size <= 8 && __builtin_popcount(arg->size) == 1 ? 0 : -EOPNOTSUPP;
}

int sf_field_lookup(const struct sf_event *event, const char *name, struct sf_field *field)
{
	const struct sf_field *known = sf_field_find(name);
	struct tep_format_field *arg;

	if (known) {
		*field = *known;
		return 0;
	}
	if (!event || !event->tracepoint)
		return -ENOENT;
	if (!strncasecmp(name, ARGS_PREFIX, strlen(ARGS_PREFIX)))
		name += strlen(ARGS_PREFIX);
	arg = find_arg(event->tracepoint, name);
	return arg ? describe_arg(arg, field) : -ENOENT;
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
	return field->type == SF_TYPE_INTEGER && (field->arg->flags & TEP_FIELD_IS_SIGNED);
}

static const char *raw_bytes(const struct sf_record *record, u64 offset, u64 size)
{
	if (!sf_record_has(record, SF_HAS_RAW) || offset + size > record->raw_size)
		return NULL;
	return (const char *)record->raw + offset;
}

static bool read_arg(const struct sf_field *field, const struct sf_record *record, u64 *value)
{
	const char *bytes = raw_bytes(record, field->arg->offset, field->size);
	unsigned int spare = 64 - 8 * field->size;
	u64 aligned;

	if (!bytes)
		return false;
	memcpy(&aligned, bytes, field->size);
	*value = tep_read_number(field->arg->event->tep, &aligned, field->size);
	if (sf_field_is_signed(field))
		*value = (s64)(*value << spare) >> spare;
	return true;
}

bool sf_field_number(const struct sf_field *field, const struct sf_record *record, u64 *value)
{
	const void *member = (const char *)&record->v + field->offset;

	if (field->arg)
		return read_arg(field, record, value);
	if (!sf_record_has(record, field->needs))
		return false;
	if (field->size == 8)
		*value = *(const u64 *)member;
	else if (field->size == 4)
		*value = *(const u32 *)member;
	else
		*value = field->size == 2 ? *(const u16 *)member : *(const u8 *)member;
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
	const char *chars = (const char *)&record->v + field->offset;
	size_t room = SF_COMM_LEN;

	if (field->arg)
		chars = arg_chars(field, record, &room);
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
		*key = *key == field->truth;
	return true;
}
