// SPDX-License-Identifier: LGPL-2.1
/* From records to rows. Values go in the order of their table's columns. */
#include "output/export/sql-sink.h"

#include "buckets.h"
#include "model/shape.h"
#include "model/tables.h"
#include "output/script/json.h"

struct symbol {
	const struct sf_name *sym;
	const struct sf_name *dso;
	bool kernel;
	s64 id;
};

/* For the tables whose key is their parent's id and a place in it. */
static struct sf_sql_row *start_child(struct sql_sink *sql, s64 parent, u32 place)
{
	sf_sql_number(&sql->row, parent);
	sf_sql_number(&sql->row, place);
	sf_sql_number(&sql->row, sql->recording);
	return &sql->row;
}

static bool is_symbol_of(const void *value, const void *wanted)
{
	const struct symbol *symbol = value;
	const struct sf_frame *frame = wanted;

	return symbol->sym == frame->sym && symbol->dso == frame->dso &&
	       symbol->kernel == frame->kernel;
}

static s64 add_symbol(struct sql_sink *sql, const struct sf_frame *frame)
{
	u64 key = sf_hash_mix(sf_hash_mix(0, (uintptr_t)frame->sym), (uintptr_t)frame->dso);
	struct symbol *symbol = sf_map_find(&sql->symbols, key, is_symbol_of, frame);
	struct sf_sql_row *row;

	if (symbol)
		return symbol->id;
	symbol = sf_new(struct symbol);
	*symbol = (struct symbol){ frame->sym, frame->dso, frame->kernel,
				   id_of(sql, sql->symbols.count) };
	sf_map_add(&sql->symbols, key, symbol);
	row = start_row(sql, symbol->id);
	sf_sql_name(row, frame->sym);
	sf_sql_name(row, frame->dso);
	sf_sql_number(row, frame->kernel);
	sf_sql_insert(row, SF_SQL_SYMBOLS);
	return symbol->id;
}

static void write_frame(struct sql_sink *sql, const struct sf_frame *frame, s64 id)
{
	s64 symbol = add_symbol(sql, frame);
	struct sf_sql_row *row = start_row(sql, id);

	sf_sql_number(row, (s64)frame->ip);
	sf_sql_number(row, symbol);
	sf_sql_number_if(row, frame->sym, (s64)frame->offset);
	sf_sql_name(row, frame->file);
	sf_sql_nonzero(row, frame->line);
	sf_sql_insert(row, SF_SQL_FRAMES);
	for (u32 i = 0; i < frame->nr_inlines; i++) {
		start_child(sql, id, i);
		sf_sql_name(row, frame->inlines[i].sym);
		sf_sql_name(row, frame->inlines[i].file);
		sf_sql_nonzero(row, frame->inlines[i].line);
		sf_sql_insert(row, SF_SQL_INLINES);
	}
}

static s64 add_frame(struct sql_sink *sql, const struct sf_frame *frame)
{
	if (!frame)
		return 0;
	while (sql->frame_written.count <= frame->id)
		sf_vec_add(&sql->frame_written);
	if (!sql->frame_written.at[frame->id])
		write_frame(sql, frame, id_of(sql, frame->id));
	sql->frame_written.at[frame->id] = true;
	return id_of(sql, frame->id);
}

static s64 add_stack(struct sql_sink *sql, const struct sf_stack *stack)
{
	const struct sf_record record = { .v.has = SF_HAS_STACK, .stack = *stack };
	const struct sf_chain *chain;
	struct sf_sql_row *row;
	s64 id;

	if (!stack->depth)
		return 0;
	chain = sf_chains_add(&sql->chains, &record);
	id = id_of(sql, chain->id);
	if (chain->id < sql->stacks)
		return id;
	sql->stacks++;
	row = start_row(sql, id);
	sf_sql_number(row, chain->depth);
	sf_sql_number(row, chain->truncated);
	sf_sql_insert(row, SF_SQL_STACKS);
	for (u32 depth = 0; depth < chain->depth; depth++) {
		s64 frame = add_frame(sql, sf_chain_frame(&sql->chains, chain, depth));

		sf_sql_number(start_child(sql, id, depth), frame);
		sf_sql_insert(row, SF_SQL_STACK_FRAMES);
	}
	return id;
}

/* Writes the frame or stack that @field refers to, if it is new. Returns its id, or 0 for none. */
static s64 add_link(struct sql_sink *sql, const struct sf_field *field,
		    const struct sf_record *record)
{
	const void *member = sf_field_member(field, record);

	if (field->shape == SF_AS_STACK)
		return sf_record_has(record, field->needs) ? add_stack(sql, member) : 0;
	if (member == &record->frame)
		return add_frame(sql, sf_record_frame(record));
	return add_frame(sql, *(const struct sf_frame *const *)member);
}

static bool is_link(const struct sf_field *field)
{
	return field->shape == SF_AS_FRAME || field->shape == SF_AS_STACK;
}

/* The row may point into @value until it is inserted. */
static sf_always_inline void put_field(struct sql_sink *sql, const struct sf_field *field,
				       const struct sf_record *record, struct sf_shaped *value)
{
	struct sf_sql_row *row = &sql->row;

	if (is_link(field)) {
		sf_sql_nonzero(row, (s64)value->number);
	} else if (field->shape == SF_AS_ARGS) {
		sql->json.len = 0;
		sf_json_fields(&sql->json, record);
		sf_sql_bytes(row, sql->json.len ? sql->json.data : NULL, sql->json.len);
	} else if (!sf_field_shape(field, record, value)) {
		sf_sql_number_if(row, false, 0);
	} else if (value->text) {
		sf_sql_bytes(row, value->text, value->len);
	} else {
		sf_sql_number_if(row, value->number || !field->sparse || field->shape == SF_AS_BOOL,
				 (s64)value->number);
	}
}

static void write_evds(struct sql_sink *sql, const struct sf_record *record, s64 id)
{
	char name[SF_EVD_NAME_SIZE];

	for (u32 i = 0; i < record->evt.nr_evds; i++) {
		sf_sql_text(start_child(sql, id, i), sf_evd_name(record->evt.evds[i].type, name));
		sf_sql_number(&sql->row, (s64)record->evt.evds[i].payload);
		sf_sql_insert(&sql->row, SF_SQL_PT_EVD);
	}
}

static void write_buckets(struct sql_sink *sql, const struct sf_record *record)
{
	for (u32 i = 0; i < record->histogram.count; i++) {
		const struct sf_bucket *bucket = &record->histogram.buckets[i];
		struct sf_sql_row *row = start_row(sql, id_of(sql, sql->records++));

		sf_sql_number(row, id_of(sql, record->event->index));
		sf_sql_number(row, (s64)record->v.time);
		sf_sql_number(row, (s64)sf_bucket_start(bucket->number));
		sf_sql_number(row, (s64)sf_bucket_start(bucket->number + 1) - 1);
		sf_sql_number(row, (s64)bucket->count);
		sf_sql_insert(row, SF_SQL_DROPPED_SPANS);
	}
}

/* There is one row in the making, so those that it refers to are written first. */
static sf_always_inline void prepare(struct sql_sink *sql, const struct sf_field *field,
				     const struct sf_record *record, struct sf_shaped *value)
{
	if (is_link(field))
		value->number = add_link(sql, field, record);
}

/* What write_record() does, for a constant @kind that has many rows and a table of its own. */
static sf_always_inline void write_unrolled(struct sql_sink *sql, enum sf_kind kind,
					    const struct sf_record *record, s64 id)
{
	const struct sf_field_list *columns = &sf_kind_table[kind].columns;
	struct sf_shaped values[SF_MAX_LISTED];

	SF_UNROLL
	for (u32 i = 0; i < columns->count; i++)
		prepare(sql, &sf_field_table[columns->at[i]], record, &values[i]);
	sf_sql_number(start_row(sql, id), id_of(sql, record->event->index));
	SF_UNROLL
	for (u32 i = 0; i < columns->count; i++)
		put_field(sql, &sf_field_table[columns->at[i]], record, &values[i]);
	sf_sql_insert(&sql->row, SF_SQL_RECORDS + kind);
}

static void write_record(struct sql_sink *sql, const struct sf_record *record, s64 id)
{
	const struct sf_field_list *columns = &sf_kinds[record->kind].columns;
	struct sf_shaped values[SF_MAX_LISTED];

	for (u32 i = 0; i < columns->count; i++)
		prepare(sql, &sf_fields[columns->at[i]], record, &values[i]);
	sf_sql_number(start_row(sql, id), id_of(sql, record->event->index));
	for (u32 i = 0; i < columns->count; i++)
		put_field(sql, &sf_fields[columns->at[i]], record, &values[i]);
	sf_sql_insert(&sql->row, sf_sql_table_of(record->kind));
	if (record->kind == SF_KIND_EVT)
		write_evds(sql, record, id);
}

static int check(const struct sql_sink *sql, struct sf_error *err)
{
	if (sf_unlikely(sql->row.error))
		*err = sql->row.err;
	return sf_sql_blame(sql->row.db, sql->row.error, err);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	struct sql_sink *sql = container_of(sink, struct sql_sink, sink);

	sf_sql_account(sql, record);
	if (record->kind == SF_KIND_SAMPLE)
		write_unrolled(sql, SF_KIND_SAMPLE, record, id_of(sql, sql->records++));
	else if (record->kind == SF_KIND_OFFCPU)
		write_unrolled(sql, SF_KIND_OFFCPU, record, id_of(sql, sql->records++));
	else if (record->kind == SF_KIND_HISTOGRAM)
		write_buckets(sql, record);
	else if (sf_kinds[record->kind].table)
		write_record(sql, record, id_of(sql, sql->records++));
	return check(sql, err);
}

static int finish(struct sf_sink *sink, struct sf_error *err)
{
	struct sql_sink *sql = container_of(sink, struct sql_sink, sink);

	sf_sql_write_counts(sql);
	return check(sql, err);
}

static void destroy(struct sf_sink *sink)
{
	struct sql_sink *sql = container_of(sink, struct sql_sink, sink);

	sf_vec_for_each(load, &sql->events)
		free(load->spans.at);
	free(sql->events.at);
	free(sql->frame_written.at);
	free(sql->row.repaired.at);
	sf_map_release(&sql->symbols, free);
	sf_chains_release(&sql->chains);
	sf_out_release(&sql->json);
	free(sql);
}

struct sf_sink *sf_sql_sink_new(struct sf_sql_db *db, struct sf_session *session, s64 recording,
				const char *path)
{
	struct sql_sink *sql = sf_new(struct sql_sink);

	sql->sink = (struct sf_sink){
		.wants = SF_HAS_COMM | SF_HAS_PROCESS | SF_HAS_FRAME | SF_HAS_STACK |
			 SF_HAS_MAPPING | SF_HAS_SRCLINE,
		.record = take_record,
		.finish = finish,
		.destroy = destroy,
	};
	sql->session = session;
	sql->path = path;
	sql->recording = recording;
	sql->row.db = db;
	sql->chains.store = session;
	sql->chains.grain = SF_GRAIN_ADDRESS;
	sf_out_init(&sql->json, SF_OUT_MEMORY);
	return &sql->sink;
}
