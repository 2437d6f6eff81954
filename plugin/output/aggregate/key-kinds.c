// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/key-kinds.h"

#include "filter/show.h"
#include "model/tables.h"
#include "print/print.h"

/* In a value of sym, above the id of a name. */
#define IS_LABEL (1ULL << 32)

struct task {
	u32 id;
	struct task_identity {
		u32 pid;
		u32 tid;
		u32 interrupt;
		char comm[SF_COMM_LEN];
	} is;
};

void sf_key_release(struct sf_key *key)
{
	free(key->name);
	free(key->label);
	free(key->args.at);
	free(key->lines.at);
	free(key->line_order.at);
	free(key->objects.at);
	sf_chains_release(&key->chains);
	sf_map_release(&key->tasks, free);
}

static bool read_function(const struct sf_frame *frame, u64 *value)
{
	if (!frame || (!frame->sym && !frame->label))
		return false;
	*value = frame->sym ? frame->sym->id : IS_LABEL | frame->label->id;
	return true;
}

static bool read_field(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	if (key->field.type == SF_TYPE_SYM)
		return sf_record_has(record, SF_HAS_FRAME) && read_function(record->frame, value);
	return sf_field_key(&key->field, key->session, record, value);
}

static void put_name(const struct sf_key *key, u64 id, struct sf_table *table)
{
	sf_table_text(table, key->label, key->session->names.at[id]->text);
}

/* Text shows only the base name, to keep the columns narrow. */
static void put_path(const struct sf_key *key, u64 id, struct sf_table *table)
{
	const struct sf_name *path = key->session->names.at[id];

	sf_table_text(table, key->label, table->json ? path->text : sf_base_name(path));
}

static void put_address(const struct sf_key *key, u64 address, struct sf_table *table)
{
	sf_table_address(table, key->label, address);
}

static void put_no_address(const struct sf_key *key, struct sf_table *table)
{
	sf_table_none(table, key->label, SF_ALIGN_RIGHT);
}

static void put_word(const struct sf_key *key, const struct sf_field *field, u64 value,
		     struct sf_table *table)
{
	sf_cleanup(free) char *word = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_field_print(&out, field, key->session, value);
	word = sf_out_take(&out);
	sf_table_text(table, key->label, word);
}

static void put_value(const struct sf_key *key, const struct sf_field *field, u64 value,
		      struct sf_table *table)
{
	if (field->type == SF_TYPE_SYM && value & IS_LABEL)
		sf_table_text(table, table->json ? "label" : key->label,
			      key->session->names.at[(u32)value]->text);
	else if (field->type == SF_TYPE_DSO)
		put_path(key, value, table);
	else if (sf_field_is_text(field))
		put_name(key, value, table);
	else if (field->type == SF_TYPE_ADDRESS)
		put_address(key, value, table);
	else if (sf_field_has_words(field) && !(table->json && field->type == SF_TYPE_BOOL))
		put_word(key, field, value, table);
	else if (!table->json)
		sf_field_print(sf_table_cell(table, key->label, SF_ALIGN_RIGHT), field,
			       key->session, value);
	else if (sf_field_is_signed(field))
		sf_json_s64(sf_table_json(table, key->label), NULL, (s64)value);
	else
		sf_table_count(table, key->label, value);
}

static void put_field(const struct sf_key *key, u64 value, struct sf_table *table)
{
	put_value(key, &key->field, value, table);
}

static void put_no_field(const struct sf_key *key, struct sf_table *table)
{
	enum sf_type type = key->field.type;

	/* A mem_* field without a value shows as "na", which is how a filter spells it. */
	if (type == SF_TYPE_MEM)
		sf_table_text(table, key->label, "na");
	else if (!table->json && (type == SF_TYPE_SYM || type == SF_TYPE_DSO))
		sf_table_text(table, key->label, SF_UNKNOWN);
	else
		sf_table_none(table, key->label,
			      type >= SF_TYPE_BOOL ? SF_ALIGN_LEFT : SF_ALIGN_RIGHT);
}

const struct sf_key_kind sf_key_field = {
	.read = read_field,
	.put = put_field,
	.put_none = put_no_field,
};

/* A field of one name can have a different offset and type in each tracepoint. */
static bool read_argument(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	const struct sf_field *field;

	while (sf_unlikely(key->args.count <= record->event->index)) {
		const struct sf_event *event = key->session->events.at[key->args.count];
		struct sf_field *added = sf_vec_add(&key->args);

		if (sf_field_lookup(event, key->name, added))
			added->arg = NULL;
	}
	field = &key->args.at[record->event->index];
	return field->arg && sf_field_key(field, key->session, record, value);
}

static void put_argument(const struct sf_key *key, u64 value, struct sf_table *table)
{
	put_value(key, &key->args.at[table->event->index], value, table);
}

const struct sf_key_kind sf_key_argument = {
	.read = read_argument,
	.put = put_argument,
	.put_none = put_no_field,
};

/* Frames are taken in order, so that the order of the names' ids does not depend on who asks. */
static void add_srcline(struct sf_key *key)
{
	struct sf_inline call = sf_frame_call(key->session->frames.at[key->lines.count], 0);
	sf_cleanup(free) char *text =
		call.file ? sf_format("%s:%u", call.file->text, call.line) : NULL;

	*sf_vec_add(&key->lines) = text ? sf_session_str(key->session, text)->id + 1 : 0;
}

/*
 * Tied rows are sorted by this value, whose low half is the name's id. The high half puts lines in
 * the order that records reached them, and mere callers last. sf_keys_move() asks for those while a
 * report is printed, with a record that has no event, and that must not change the order.
 */
static bool read_srcline(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	const struct sf_frame *frame = sf_record_frame(record);
	u32 id;

	while (frame && key->lines.count <= frame->id)
		add_srcline(key);
	if (!frame || !key->lines.at[frame->id])
		return false;
	id = key->lines.at[frame->id] - 1;
	while (key->line_order.count <= id)
		sf_vec_add(&key->line_order);
	if (record->event && !key->line_order.at[id])
		key->line_order.at[id] = ++key->nr_reached;
	*value = (u64)(key->line_order.at[id] ?: UINT32_MAX) << 32 | id;
	return true;
}

static void put_srcline(const struct sf_key *key, u64 value, struct sf_table *table)
{
	put_path(key, (u32)value, table);
}

static bool read_chain(struct sf_key *key, const struct sf_chain *chain, u64 *value)
{
	if (chain->id == key->objects.count)
		*sf_vec_add(&key->objects) = chain;
	*value = chain->id;
	return chain->depth;
}

static bool read_stack(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	return read_chain(key, sf_chains_add(&key->chains, record), value);
}

static bool read_waker_stack(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	return sf_record_has(record, SF_HAS_WAKER) &&
	       read_chain(key, sf_chains_add_stack(&key->chains, &record->wait.waker.stack), value);
}

static bool read_caller(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	return read_function(sf_record_caller(record), value);
}

static void put_caller(const struct sf_key *key, u64 value, struct sf_table *table)
{
	put_name(key, (u32)value, table);
}

static bool read_waker_comm(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	return sf_field_key(&sf_fields[FIELD_WAKER], key->session, record, value);
}

/* As ps does, it puts the name in brackets where the command line is not known. */
static bool read_cmdline(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	char name[SF_COMM_LEN + 2];

	if (record->cmdline) {
		*value = record->cmdline->id;
		return true;
	}
	if (!sf_record_has(record, SF_HAS_PROCESS))
		return false;
	snprintf(name, sizeof(name), "[%.*s]", SF_COMM_LEN - 1, record->v.process);
	*value = sf_session_str(key->session, name)->id;
	return true;
}

static void put_stack(const struct sf_key *key, u64 id, struct sf_table *table)
{
	sf_chain_put(&key->chains, key->objects.at[id], key->label, table);
}

static void put_no_stack(const struct sf_key *key, struct sf_table *table)
{
	sf_chain_put(&key->chains, &(struct sf_chain){ 0 }, key->label, table);
}

static bool task_matches(const void *value, const void *wanted)
{
	return !memcmp(&((const struct task *)value)->is, wanted, sizeof(struct task_identity));
}

static u64 task_id(struct sf_key *key, const struct task_identity *identity)
{
	u64 hash = sf_hash_bytes(identity, sizeof(*identity));
	struct task *task = sf_map_find(&key->tasks, hash, task_matches, identity);

	if (!task) {
		task = sf_new(struct task);
		*task = (struct task){ key->objects.count, *identity };
		sf_map_add(&key->tasks, hash, task);
		*sf_vec_add(&key->objects) = task;
	}
	return task->id;
}

static bool read_task(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	struct task_identity identity = { record->v.pid, record->v.tid };

	if (!sf_record_has(record, SF_HAS_TID))
		return false;
	if (sf_record_has(record, SF_HAS_COMM))
		memcpy(identity.comm, record->v.comm, SF_COMM_LEN);
	*value = task_id(key, &identity);
	return true;
}

static bool read_waker(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	struct task_identity identity = { 0 };

	if (record->kind != SF_KIND_OFFCPU || !sf_record_has(record, SF_HAS_WAKER))
		return false;
	/* The task that an interrupt happened to stop had no part in the wakeup. */
	identity.interrupt = record->wait.waker.interrupt;
	if (!identity.interrupt) {
		identity.pid = record->wait.waker.pid;
		identity.tid = record->wait.waker.tid;
		memcpy(identity.comm, record->wait.waker.comm,
		       strnlen(record->wait.waker.comm, SF_COMM_LEN));
	}
	*value = task_id(key, &identity);
	return true;
}

static void put_task_json(const struct task_identity *task, struct sf_json *json)
{
	sf_json_begin(json, NULL, '{');
	sf_json_s64(json, "pid", (s32)task->pid);
	sf_json_s64(json, "tid", (s32)task->tid);
	if (task->interrupt) {
		sf_json_word(json, "comm", SF_INTERRUPT);
		sf_json_bool(json, "interrupt", true);
	} else if (task->comm[0]) {
		sf_json_text(json, "comm", task->comm, strnlen(task->comm, SF_COMM_LEN));
	}
	sf_json_end(json, '}');
}

static void put_task(const struct sf_key *key, u64 id, struct sf_table *table)
{
	const struct task_identity *task = &((const struct task *)key->objects.at[id])->is;

	if (table->json) {
		put_task_json(task, sf_table_json(table, key->label));
	} else if (task->interrupt) {
		sf_table_text(table, key->label, SF_INTERRUPT);
	} else {
		struct sf_out *out = sf_table_cell(table, key->label, SF_ALIGN_LEFT);

		sf_print_comm(out, task->comm);
		sf_out_printf(out, "%s%d/%d", task->comm[0] ? " " : "", (s32)task->pid,
			      (s32)task->tid);
	}
}

static bool read_page(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	u64 size = sf_record_has(record, SF_HAS_DATA_PGSZ) ? record->v.data_pgsz : 0;

	*value = record->v.addr - record->v.addr % (size ? size : 1 << SF_SMALLEST_PAGE_SHIFT);
	return sf_record_has(record, SF_HAS_ADDR);
}

static bool read_cache_line(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	*value = record->v.addr - record->v.addr % SF_LINE_SIZE;
	return sf_record_has(record, SF_HAS_ADDR);
}

static bool read_data_sym(struct sf_key *key, const struct sf_record *record, u64 *value)
{
	if (!sf_record_has(record, SF_HAS_MAPPING) || !record->data_sym)
		return false;
	*value = record->data_sym->id;
	return true;
}

const struct sf_key_kind sf_key_kinds[] = {
	{ "srcline", SF_HAS_FRAME, SF_HAS_SRCLINE, read_srcline, put_srcline },
	{ "stack", SF_HAS_STACK, SF_HAS_FRAME, read_stack, put_stack, put_no_stack, true },
	{ "task", SF_HAS_TID, SF_HAS_COMM, read_task, put_task },
	{ "waker", SF_HAS_WAKER, 0, read_waker, put_task },
	{ "waker_comm", SF_HAS_WAKER, 0, read_waker_comm, put_name },
	{ "waker_stack", SF_HAS_WAKER, SF_HAS_STACK, read_waker_stack, put_stack, put_no_stack,
	  true },
	{ "caller", SF_HAS_FRAME, SF_HAS_STACK, read_caller, put_caller },
	{ "cmdline", SF_HAS_PROCESS, 0, read_cmdline, put_name },
	{ "page", SF_HAS_ADDR, 0, read_page, put_address, put_no_address },
	{ "cacheline", SF_HAS_ADDR, 0, read_cache_line, put_address, put_no_address },
	{ "data_sym", SF_HAS_ADDR, SF_HAS_MAPPING, read_data_sym, put_name },
};
const size_t sf_nr_key_kinds = ARRAY_SIZE(sf_key_kinds);
