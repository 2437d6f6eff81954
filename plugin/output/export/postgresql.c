// SPDX-License-Identifier: LGPL-2.1
/* The SQL export into PostgreSQL, through COPY. */
#include <libpq-fe.h>

#include "output/export/sql.h"

/* A connection runs one COPY at a time, so each table's rows gather until they are worth one. */
#define BATCH_BYTES (4 * 1024 * 1024UL)

SF_DEFINE_CLEANUP(PGresult *, PQclear)

static const struct sf_sql_dialect dialect = {
	.types = { "integer", "bigint", "text", "jsonb" },
	.compound_key = "",
	.hex = { "'0x' || to_hex(", ")" },
	.on_delete = { "CREATE RULE delete_recording AS ON DELETE TO recordings DO ALSO (\n",
		       ");\n" },
	.drop_on_delete = "DROP RULE IF EXISTS delete_recording ON recordings;\n",
	.setup = "CREATE SEQUENCE recording_ids OWNED BY recordings.id;\n",
	.has_schema = "SELECT count(*) FROM pg_tables"
		      " WHERE schemaname = current_schema() AND tablename = 'schema_version'",
	.new_id = "SELECT nextval('recording_ids')",
	/* After waiting for the lock, a loader must see what the other has committed. */
	.begin = "BEGIN ISOLATION LEVEL READ COMMITTED",
	.lock = "SELECT pg_advisory_xact_lock(x'73616d706c657366'::bigint)", /* "samplesf" */
};

struct server {
	struct sf_sql_db db;
	PGconn *connection;
	struct sf_out batches[SF_SQL_TABLES];
};

static int fail(struct server *server, const PGresult *result, struct sf_error *err)
{
	const char *text = result ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : NULL;
	int len;

	if (!text)
		text = PQerrorMessage(server->connection);
	len = (int)strlen(text);
	return sf_fail(err, -EIO, "%.*s", len - (len && text[len - 1] == '\n'), text);
}

static int start_copy(struct server *server, const struct sf_sql_table *table, struct sf_error *err)
{
	sf_cleanup(PQclear) PGresult *result = NULL;
	sf_cleanup(free) char *sql = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, "COPY ");
	sf_sql_print_columns(&out, table);
	sf_out_str(&out, " FROM STDIN");
	sql = sf_out_take(&out);
	result = PQexec(server->connection, sql);
	return PQresultStatus(result) == PGRES_COPY_IN ? 0 : fail(server, result, err);
}

static int send_batch(struct server *server, enum sf_sql_table_id id, struct sf_error *err)
{
	struct sf_out *batch = &server->batches[id];
	sf_cleanup(PQclear) PGresult *result = NULL;
	int ret = start_copy(server, sf_sql_table(id), err);

	if (ret)
		return ret;
	if (PQputCopyData(server->connection, batch->data, (int)batch->len) == 1 &&
	    PQputCopyEnd(server->connection, NULL) == 1)
		result = PQgetResult(server->connection);
	batch->len = 0;
	return PQresultStatus(result) == PGRES_COMMAND_OK ? 0 : fail(server, result, err);
}

static void put_text(struct sf_out *out, const char *text, size_t len)
{
	char *start = sf_out_reserve(out, 2 * len), *to = start;

	for (size_t i = 0; i < len; i++) {
		char c = text[i];

		if (c == '\\' || c == '\t' || c == '\n' || c == '\r') {
			*to++ = '\\';
			c = (char)(c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c);
		}
		*to++ = c;
	}
	out->len += to - start;
}

static int insert(struct sf_sql_db *db, enum sf_sql_table_id id, const struct sf_sql_value *row,
		  struct sf_error *err)
{
	struct server *server = container_of(db, struct server, db);
	const struct sf_sql_table *table = sf_sql_table(id);
	struct sf_out *batch = &server->batches[id];

	for (size_t i = 0; i < table->nr_columns; i++) {
		if (!row[i].present)
			sf_out_str(batch, "\\N");
		else if (table->columns[i].type >= SF_SQL_TEXT)
			put_text(batch, row[i].text, row[i].len);
		else
			sf_out_s64(batch, row[i].number);
		sf_out_char(batch, i + 1 < table->nr_columns ? '\t' : '\n');
	}
	return batch->len < BATCH_BYTES ? 0 : send_batch(server, id, err);
}

static int run(struct sf_sql_db *db, const char *sql, s64 *number, struct sf_error *err)
{
	struct server *server = container_of(db, struct server, db);
	sf_cleanup(PQclear) PGresult *result = NULL;

	for (enum sf_sql_table_id id = 0; id < SF_SQL_TABLES; id++) {
		int ret = server->batches[id].len ? send_batch(server, id, err) : 0;

		if (ret)
			return ret;
	}
	result = PQexec(server->connection, sql);
	if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
		return fail(server, result, err);
	*number = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
	return 0;
}

static void disconnect(struct sf_sql_db *db)
{
	struct server *server = container_of(db, struct server, db);

	PQfinish(server->connection);
	for (size_t i = 0; i < SF_SQL_TABLES; i++)
		sf_out_release(&server->batches[i]);
	free(server);
}

int sf_export_postgresql(const struct sf_export_options *options, struct sf_exporter **exporter,
			 struct sf_error *err)
{
	/* A later key overrides what the connection string says. */
	const char *const keys[] = { "fallback_application_name", "dbname", "client_encoding",
				     NULL };
	const char *const values[] = { "trace-cmd sample-filter", options->target, "UTF8", NULL };
	struct server *server = sf_new(struct server);
	int ret;

	server->db = (struct sf_sql_db){ &dialect, "PostgreSQL", run, insert, disconnect };
	for (size_t i = 0; i < SF_SQL_TABLES; i++)
		sf_out_init(&server->batches[i], SF_OUT_MEMORY);
	server->connection = PQconnectdbParams(keys, values, 1);
	if (PQstatus(server->connection) == CONNECTION_OK)
		return sf_sql_exporter_new(&server->db, exporter, err);
	ret = sf_sql_blame(&server->db, fail(server, NULL, err), err);
	disconnect(&server->db);
	return sf_fail(
		err, ret,
		"%s\n-o takes a libpq connection string, such as 'host=HOST dbname=NAME', for a database that exists",
		err->text);
}
