// SPDX-License-Identifier: LGPL-2.1
/* What has been released here never changes: a later version may only add. */
#include "output/export/sql-schema.h"

#include "model/shape.h"

/* clang-format off */
#define SMALL(name)  { #name, SF_SQL_INT32 }
#define NUMBER(name) { #name, SF_SQL_INT64 }
#define TEXT(name)   { #name, SF_SQL_TEXT }

#define ROW    NUMBER(id), NUMBER(recording_id)
#define COUNTS NUMBER(kept), NUMBER(filtered), NUMBER(lost), NUMBER(lost_estimated), \
	       NUMBER(throttled), NUMBER(filtered_duration)

#define COLUMNS(...) ((const struct sf_sql_column[]){ __VA_ARGS__ })
#define TABLE_OF(schema, name, key, ...) \
	{ #name, key, COLUMNS(__VA_ARGS__), ARRAY_SIZE(COLUMNS(__VA_ARGS__)), schema }
#define TABLE(...) TABLE_OF(1, __VA_ARGS__)

/* add_kind() fills in those of the records. */
static struct sf_sql_table tables[SF_SQL_TABLES] = {
	[SF_SQL_RECORDINGS] = TABLE(recordings, "id",
		NUMBER(id), TEXT(origin), NUMBER(digest), TEXT(path), TEXT(hostname), TEXT(kernel),
		TEXT(arch), TEXT(cpuid), TEXT(cmdline), TEXT(clock), SMALL(nr_cpus),
		NUMBER(start_time), NUMBER(end_time), NUMBER(whole_from)),
	[SF_SQL_EVENTS] = TABLE(events, "id",
		ROW, TEXT(name), TEXT(kind), TEXT(unit), TEXT(filter), COUNTS,
		{ "enabled", SF_SQL_INT64, 2 }, { "off_pmu", SF_SQL_INT64, 2 }),
	[SF_SQL_COUNTS] = TABLE(counts, "id",
		ROW, NUMBER(event_id), SMALL(cpu), COUNTS, NUMBER(first_time), NUMBER(last_time)),
	[SF_SQL_SYMBOLS] = TABLE(symbols, "id",
		ROW, TEXT(sym), TEXT(dso), SMALL(kernel)),
	[SF_SQL_FRAMES] = TABLE(frames, "id",
		ROW, NUMBER(ip), NUMBER(symbol_id), NUMBER(sym_offset), TEXT(file), NUMBER(line)),
	[SF_SQL_INLINES] = TABLE(inlines, "frame_id, depth",
		NUMBER(frame_id), SMALL(depth), NUMBER(recording_id), TEXT(sym), TEXT(file),
		NUMBER(line)),
	[SF_SQL_STACKS] = TABLE(stacks, "id",
		ROW, SMALL(depth), SMALL(truncated)),
	[SF_SQL_STACK_FRAMES] = TABLE(stack_frames, "stack_id, depth",
		NUMBER(stack_id), SMALL(depth), NUMBER(recording_id), NUMBER(frame_id)),
	[SF_SQL_PT_EVD] = TABLE(pt_evd, "evt_id, ordinal",
		NUMBER(evt_id), SMALL(ordinal), NUMBER(recording_id), TEXT(type), NUMBER(payload)),
	[SF_SQL_DROPPED_SPANS] = TABLE_OF(2, dropped_spans, "id",
		ROW, NUMBER(event_id), NUMBER(time), NUMBER(shortest), NUMBER(longest), NUMBER(count)),
};

/* In a view, {column} stands for the column in hexadecimal. Its record is always called r. */
#define WHERE_FROM "c.id AS recording_id, c.hostname, e.name AS event"
#define WHO	   "r.id, " WHERE_FROM ", r.time, r.cpu, r.pid, r.tid, r.comm"
#define FROM(table) \
	" FROM " table " r JOIN events e ON e.id = r.event_id" \
	" JOIN recordings c ON c.id = r.recording_id"
#define WITH_FUNCTION \
	" LEFT JOIN frames f ON f.id = r.frame_id LEFT JOIN symbols s ON s.id = f.symbol_id"
#define GROUP_BY " GROUP BY c.id, c.hostname, e.id, e.name, "
#define SHARE(of) \
	"100.0 * sum(" of ") / nullif(sum(sum(" of ")) OVER (PARTITION BY c.id, e.id), 0) AS percent"
#define PERIOD "coalesce(r.period, 1)"

static const struct {
	const char *name;
	const char *query;
	u8 schema;
} views[] = {
	{ "event_counts",
	  "SELECT " WHERE_FROM ", e.filter, e.kept, e.filtered, e.lost, e.throttled"
	  " FROM events e JOIN recordings c ON c.id = e.recording_id" },
	{ "samples_view",
	  "SELECT " WHO ", {r.ip} AS ip, s.sym, s.dso, r.period, {r.addr} AS addr, r.mapping,"
	  " r.weight, r.mem_op, r.mem_lvl, r.flag_letters, r.stack_id"
	  FROM("samples") WITH_FUNCTION },
	{ "stacks_view",
	  "SELECT r.stack_id, r.recording_id, r.depth, {f.ip} AS ip, s.sym, s.dso, f.file, f.line"
	  " FROM stack_frames r" WITH_FUNCTION },
	{ "offcpu_view",
	  "SELECT " WHO ", r.start, r.duration, r.runnable, r.state, r.cut, s.sym, s.dso,"
	  " r.waker_tid, r.waker_comm, r.stack_id"
	  FROM("offcpu") WITH_FUNCTION },
	{ "trace_events_view",
	  "SELECT " WHO ", r.fields" FROM("trace_events") },
	{ "pt_evt_view",
	  "SELECT " WHO ", r.type, r.vector, r.vector_name, {r.ip} AS ip, s.sym, r.flag_letters"
	  FROM("pt_evt") WITH_FUNCTION },
	{ "pt_iflag_view",
	  "SELECT " WHO ", r.iflag, r.via_branch, {r.ip} AS ip, s.sym, r.flag_letters"
	  FROM("pt_iflag") WITH_FUNCTION },
	{ "hot_functions",
	  "SELECT " WHERE_FROM ", s.sym, s.dso, count(*) AS samples, sum(" PERIOD ") AS period, "
	  SHARE(PERIOD)
	  FROM("samples") WITH_FUNCTION GROUP_BY "s.sym, s.dso" },
	{ "memory_levels",
	  "SELECT " WHERE_FROM ", r.mem_op, r.mem_lvl, count(*) AS samples, sum(r.weight) AS weight, "
	  SHARE(PERIOD)
	  FROM("samples") " WHERE r.data_src IS NOT NULL" GROUP_BY "r.mem_op, r.mem_lvl" },
	{ "wait_sites",
	  "SELECT " WHERE_FROM ", r.comm, r.state, s.sym, s.dso, count(*) AS waits,"
	  " sum(r.duration) AS duration, max(r.duration) AS longest, " SHARE("r.duration")
	  FROM("offcpu") WITH_FUNCTION GROUP_BY "r.comm, r.state, s.sym, s.dso" },
	{ "interrupts",
	  "SELECT " WHERE_FROM ", r.type, r.vector, r.vector_name, count(*) AS count"
	  FROM("pt_evt") " WHERE r.vector IS NOT NULL" GROUP_BY "r.type, r.vector, r.vector_name" },
	{ "spans_view",
	  "SELECT " WHO ", r.start, r.duration, r.cut, r.arg0, r.arg1, r.retval" FROM("spans"), 2 },
};
/* clang-format on */

static enum sf_sql_type type_of(const struct sf_field *field)
{
	if (field->shape == SF_AS_ARGS)
		return SF_SQL_JSON;
	if (sf_shape_is_text(field->shape))
		return SF_SQL_TEXT;
	if (field->small || (field->shape == SF_AS_SIGNED && field->size == 4) ||
	    (field->size && field->size < 4))
		return SF_SQL_INT32;
	return SF_SQL_INT64;
}

enum sf_sql_table_id sf_sql_table_of(enum sf_kind kind)
{
	enum sf_kind first = 0;

	while (!sf_kinds[first].table || strcmp(sf_kinds[first].table, sf_kinds[kind].table) != 0)
		first++;
	return SF_SQL_RECORDS + first;
}

static void add_kind(enum sf_kind kind)
{
	static const struct sf_sql_column first[] = { ROW, NUMBER(event_id) };
	static struct sf_sql_column all[SF_KINDS][SF_SQL_MAX_COLUMNS];
	const struct sf_field_list *list = &sf_kinds[kind].columns;
	struct sf_sql_column *column = mempcpy(all[kind], first, sizeof(first));

	for (u32 i = 0; i < list->count; i++) {
		const struct sf_field *field = &sf_fields[list->at[i]];

		*column++ = (struct sf_sql_column){ field->key ?: field->name, type_of(field),
						    field->schema };
	}
	tables[SF_SQL_RECORDS + kind] =
		(struct sf_sql_table){ sf_kinds[kind].table, "id", all[kind], column - all[kind],
				       sf_kinds[kind].schema };
}

const struct sf_sql_table *sf_sql_table(enum sf_sql_table_id id)
{
	enum sf_kind kind = id - SF_SQL_RECORDS;

	if (!tables[id].name && sf_kinds[kind].table && sf_sql_table_of(kind) == id)
		add_kind(kind);
	return &tables[id];
}

void sf_sql_print_columns(struct sf_out *out, const struct sf_sql_table *table)
{
	sf_out_str(out, table->name);
	for (size_t i = 0; i < table->nr_columns; i++)
		sf_out_printf(out, "%s%s", i ? ", " : " (", table->columns[i].name);
	sf_out_char(out, ')');
}

static void print_table(struct sf_out *out, const struct sf_sql_table *table,
			const struct sf_sql_dialect *dialect)
{
	sf_out_printf(out, "CREATE TABLE %s (\n", table->name);
	for (size_t i = 0; i < table->nr_columns; i++)
		sf_out_printf(out, "  %s %s,\n", table->columns[i].name,
			      dialect->types[table->columns[i].type]);
	sf_out_printf(out, "  PRIMARY KEY (%s))%s;\n", table->key,
		      strchr(table->key, ',') ? dialect->compound_key : "");
}

static void print_view(struct sf_out *out, const char *name, const char *query,
		       const struct sf_sql_dialect *dialect)
{
	sf_out_printf(out, "CREATE VIEW %s AS ", name);
	while (*query) {
		int len = (int)strcspn(query, "{}");

		if (query[len] == '}')
			sf_out_printf(out, "CASE WHEN %.*s IS NOT NULL THEN %s%.*s%s END", len,
				      query, dialect->hex[0], len, query, dialect->hex[1]);
		else
			sf_out_bytes(out, query, len);
		query += len + (query[len] != '\0');
	}
	sf_out_str(out, ";\n");
}

static bool is_new(u8 schema, int version)
{
	return sf_max(schema, 1) > version;
}

static void print_additions(struct sf_out *out, const struct sf_sql_table *table,
			    const struct sf_sql_dialect *dialect, int version)
{
	if (is_new(table->schema, version)) {
		print_table(out, table, dialect);
		return;
	}
	for (size_t i = 0; i < table->nr_columns; i++)
		if (is_new(table->columns[i].schema, version))
			sf_out_printf(out, "ALTER TABLE %s ADD COLUMN %s %s;\n", table->name,
				      table->columns[i].name,
				      dialect->types[table->columns[i].type]);
}

char *sf_sql_schema(const struct sf_sql_dialect *dialect, int version)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	if (version)
		sf_out_printf(&out, "UPDATE schema_version SET version = %d;\n%s", SF_SQL_VERSION,
			      dialect->drop_on_delete);
	else
		sf_out_printf(&out,
			      "CREATE TABLE schema_version (version integer NOT NULL);\n"
			      "INSERT INTO schema_version VALUES (%d);\n",
			      SF_SQL_VERSION);
	for (size_t i = 0; i < SF_SQL_TABLES; i++)
		if (sf_sql_table(i)->name)
			print_additions(&out, sf_sql_table(i), dialect, version);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (is_new(views[i].schema, version))
			print_view(&out, views[i].name, views[i].query, dialect);
	if (!version)
		sf_out_printf(&out,
			      "CREATE INDEX recordings_by_origin ON recordings (origin);\n"
			      "CREATE INDEX counts_by_recording ON counts (recording_id, cpu);\n%s",
			      dialect->setup);
	/* Foreign keys would do this too, but checking them costs more than the load itself. */
	sf_out_str(&out, dialect->on_delete[0]);
	for (size_t i = SF_SQL_RECORDINGS + 1; i < SF_SQL_TABLES; i++)
		if (sf_sql_table(i)->name)
			sf_out_printf(&out, "  DELETE FROM %s WHERE recording_id = OLD.id;\n",
				      sf_sql_table(i)->name);
	sf_out_str(&out, dialect->on_delete[1]);
	return sf_out_take(&out);
}
