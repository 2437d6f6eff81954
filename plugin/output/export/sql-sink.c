// SPDX-License-Identifier: LGPL-2.1
/* From records to rows. Values go in the order of the columns in sql-schema.c. */
#include "output/export/sql-sink.h"

#include "data-src.h"
#include "output/script/json.h"
#include "pt-names.h"

struct symbol {
	const struct sf_name *sym;
	const struct sf_name *dso;
	bool kernel;
	s64 id;
};

/* Rows that a record refers to, which are written before its own is begun. 0 means none. */
struct links {
	s64 frame;
	s64 stack;
	s64 target;
	s64 waker_stack;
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

static s64 add_stack(struct sql_sink *sql, const struct sf_record *record)
{
	const struct sf_chain *chain;
	struct sf_sql_row *row;
	s64 id;

	if (!sf_record_has(record, SF_HAS_STACK) || !record->stack.depth)
		return 0;
	chain = sf_chains_add(&sql->chains, record);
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

static struct links add_links(struct sql_sink *sql, const struct sf_record *record)
{
	struct links links = { 0 };

	links.frame = add_frame(sql, sf_record_frame(record));
	links.stack = add_stack(sql, record);
	links.target = add_frame(sql, record->target);
	if (record->kind == SF_KIND_OFFCPU && sf_record_has(record, SF_HAS_WAKER)) {
		const struct sf_record waker = { .v.has = SF_HAS_STACK,
						 .stack = record->wait.waker.stack };

		links.waker_stack = add_stack(sql, &waker);
	}
	return links;
}

/* A member of the record's values, or NULL if it lacks it. */
#define put_value(row, record, what, member) \
	sf_sql_number_if(row, sf_record_has(record, SF_HAS_##what), (s64)(record)->v.member)

static void put_comm(struct sf_sql_row *row, bool present, const char *comm)
{
	sf_sql_bytes(row, present ? comm : NULL, strnlen(comm, SF_COMM_LEN));
}

static struct sf_sql_row *start_record(struct sql_sink *sql, const struct sf_record *record)
{
	struct sf_sql_row *row = start_row(sql, id_of(sql, sql->records++));

	sf_sql_number(row, id_of(sql, record->event->index));
	put_value(row, record, TIME, time);
	put_value(row, record, CPU, cpu);
	sf_sql_number_if(row, sf_record_has(record, SF_HAS_TID), (s32)record->v.pid);
	sf_sql_number_if(row, sf_record_has(record, SF_HAS_TID), (s32)record->v.tid);
	put_comm(row, sf_record_has(record, SF_HAS_COMM), record->v.comm);
	return row;
}

static struct sf_sql_row *start_placed(struct sql_sink *sql, const struct sf_record *record,
				       const struct links *links)
{
	struct sf_sql_row *row = start_record(sql, record);

	put_value(row, record, IP, ip);
	sf_sql_nonzero(row, links->frame);
	sf_sql_nonzero(row, links->stack);
	return row;
}

static void put_owner(struct sf_sql_row *row, const struct sf_record *record)
{
	put_comm(row, sf_record_has(record, SF_HAS_PROCESS), record->v.process);
	put_value(row, record, UID, uid);
	put_value(row, record, UID, gid);
	sf_sql_name(row, record->cgroup_path);
}

static void put_flags(struct sf_sql_row *row, const struct sf_record *record,
		      char letters[SF_FLAGS_TEXT_SIZE])
{
	sf_sql_number(row, (s32)record->flags);
	sf_sql_bytes(row, letters, sf_flags_letters(record->flags, letters));
}

static void put_memory(struct sf_sql_row *row, const struct sf_record *record)
{
	bool has_source = sf_record_has(record, SF_HAS_DATA_SRC);

	put_value(row, record, WEIGHT, weight);
	put_value(row, record, WEIGHTS, weight2);
	put_value(row, record, WEIGHTS, weight3);
	put_value(row, record, DATA_SRC, data_src);
	for (enum sf_mem_part part = 0; part < SF_MEM_PARTS; part++) {
		unsigned int value = has_source ? sf_mem_get(&record->v.mem, part) : 0;

		sf_sql_text(row, value ? sf_mem_word(part, value) : NULL);
	}
}

static void put_fields(struct sql_sink *sql, const struct sf_record *record)
{
	sql->json.len = 0;
	sf_json_fields(&sql->json, record);
	sf_sql_bytes(&sql->row, sql->json.len ? sql->json.data : NULL, sql->json.len);
}

static void write_sample(struct sql_sink *sql, const struct sf_record *record)
{
	static const char *const modes[] = { "user", "kernel", "other" };
	struct links links = add_links(sql, record);
	struct sf_sql_row *row = start_placed(sql, record, &links);
	bool has_mode = sf_record_has(record, SF_HAS_MODE) && record->v.mode < ARRAY_SIZE(modes);
	char letters[SF_FLAGS_TEXT_SIZE];

	put_owner(row, record);
	put_flags(row, record, letters);
	sf_sql_text(row, sf_kind_name(record->kind));
	sf_sql_text(row, has_mode ? modes[record->v.mode] : NULL);
	put_value(row, record, PERIOD, period);
	put_value(row, record, ADDR, addr);
	put_value(row, record, PHYS_ADDR, phys_addr);
	sf_sql_nonzero(row, links.target);
	sf_sql_name(row, record->mapping);
	sf_sql_name(row, record->data_sym);
	put_value(row, record, CODE_PGSZ, code_pgsz);
	put_value(row, record, DATA_PGSZ, data_pgsz);
	put_value(row, record, TXN, txn);
	put_memory(row, record);
	put_fields(sql, record);
	sf_sql_insert(row, SF_SQL_SAMPLES);
}

static void write_wait(struct sql_sink *sql, const struct sf_record *record)
{
	static const char *const cuts[] = { NULL, "start", "end", "both" };
	struct links links = add_links(sql, record);
	struct sf_sql_row *row = start_placed(sql, record, &links);
	const struct sf_values *v = &record->v;
	bool woken = sf_record_has(record, SF_HAS_WAKER);

	put_owner(row, record);
	sf_sql_number_if(row, sf_record_has(record, SF_HAS_TIME | SF_HAS_DURATION),
			 (s64)(v->time - v->duration));
	put_value(row, record, DURATION, duration);
	put_value(row, record, RUNNABLE, runnable);
	sf_sql_bytes(row,
		     sf_record_has(record, SF_HAS_STATE) && v->state ? (const char *)&v->state :
								       NULL,
		     1);
	sf_sql_text(row, cuts[record->wait.cut % ARRAY_SIZE(cuts)]);
	sf_sql_number_if(row, woken, (s32)record->wait.waker.pid);
	sf_sql_number_if(row, woken, (s32)record->wait.waker.tid);
	put_comm(row, woken, record->wait.waker.comm);
	sf_sql_number_if(row, woken, record->wait.waker.interrupt);
	sf_sql_nonzero(row, links.waker_stack);
	sf_sql_insert(row, SF_SQL_OFFCPU);
}

static void write_trace(struct sql_sink *sql, const struct sf_record *record)
{
	start_record(sql, record);
	put_fields(sql, record);
	sf_sql_insert(&sql->row, SF_SQL_TRACE_EVENTS);
}

static void write_evt(struct sql_sink *sql, const struct sf_record *record)
{
	struct links links = add_links(sql, record);
	s64 id = id_of(sql, sql->records);
	struct sf_sql_row *row = start_placed(sql, record, &links);
	bool has_vector = sf_record_has(record, SF_HAS_VECTOR);
	char letters[SF_FLAGS_TEXT_SIZE], name[SF_EVD_NAME_SIZE];

	put_flags(row, record, letters);
	sf_sql_text(row, sf_cfe_name(record->v.evt_type));
	put_value(row, record, VECTOR, vector);
	sf_sql_text(row,
		    has_vector ? sf_cfe_vector_name(record->v.evt_type, record->v.vector) : NULL);
	sf_sql_insert(row, SF_SQL_PT_EVT);
	for (u32 i = 0; i < record->evt.nr_evds; i++) {
		sf_sql_text(start_child(sql, id, i), sf_evd_name(record->evt.evds[i].type, name));
		sf_sql_number(row, (s64)record->evt.evds[i].payload);
		sf_sql_insert(row, SF_SQL_PT_EVD);
	}
}

static void write_iflag(struct sql_sink *sql, const struct sf_record *record)
{
	struct links links = add_links(sql, record);
	struct sf_sql_row *row = start_placed(sql, record, &links);
	char letters[SF_FLAGS_TEXT_SIZE];

	put_flags(row, record, letters);
	put_value(row, record, IFLAG, iflag);
	sf_sql_number(row, record->iflag.via_branch);
	sf_sql_insert(row, SF_SQL_PT_IFLAG);
}

static void write_ptwrite(struct sql_sink *sql, const struct sf_record *record)
{
	struct links links = add_links(sql, record);
	struct sf_sql_row *row = start_placed(sql, record, &links);
	char letters[SF_FLAGS_TEXT_SIZE];

	put_flags(row, record, letters);
	sf_sql_number(row, (s64)record->ptwrite.payload);
	sf_sql_insert(row, SF_SQL_PT_PTWRITE);
}

static void write_power(struct sql_sink *sql, const struct sf_record *record)
{
	const struct sf_power_layout *layout = sf_power_layout(record->power.type);
	struct sf_sql_row *row = start_record(sql, record);

	sf_sql_text(row, layout ? layout->name : NULL);
	sf_sql_number(row, (s64)record->power.payload);
	put_fields(sql, record);
	sf_sql_insert(row, SF_SQL_PT_POWER);
}

static void write_gap(struct sql_sink *sql, const struct sf_record *record)
{
	struct sf_sql_row *row = start_record(sql, record);

	sf_sql_text(row, sf_gap_reason_name(record->gap.reason));
	sf_sql_nonzero(row, (s64)record->gap.count);
	sf_sql_number(row, record->gap.estimate);
	sf_sql_name(row, record->gap.detail);
	sf_sql_insert(row, SF_SQL_GAPS);
}

static void write_thread(struct sql_sink *sql, const struct sf_record *record)
{
	struct sf_sql_row *row = start_record(sql, record);

	sf_sql_number(row, (s64)record->thread.start);
	sf_sql_number(row, (s64)record->thread.running);
	sf_sql_number(row, (s64)record->thread.runnable);
	sf_sql_number(row, (s64)record->thread.blocked);
	sf_sql_number(row, (s64)record->thread.waits);
	sf_sql_insert(row, SF_SQL_THREAD_TIMES);
}

static int check(const struct sql_sink *sql, struct sf_error *err)
{
	if (sf_unlikely(sql->row.error))
		*err = sql->row.err;
	return sf_sql_blame(sql->row.db, sql->row.error, err);
}

static int take_record(struct sf_sink *sink, struct sf_record *record, struct sf_error *err)
{
	static void (*const writers[])(struct sql_sink *, const struct sf_record *) = {
		[SF_KIND_SAMPLE] = write_sample,   [SF_KIND_BRANCH] = write_sample,
		[SF_KIND_OFFCPU] = write_wait,	   [SF_KIND_TRACE] = write_trace,
		[SF_KIND_EVT] = write_evt,	   [SF_KIND_IFLAG] = write_iflag,
		[SF_KIND_PTWRITE] = write_ptwrite, [SF_KIND_POWER] = write_power,
		[SF_KIND_GAP] = write_gap,	   [SF_KIND_THREAD] = write_thread,
	};
	struct sql_sink *sql = container_of(sink, struct sql_sink, sink);

	sf_sql_account(sql, record);
	if (writers[record->kind])
		writers[record->kind](sql, record);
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
