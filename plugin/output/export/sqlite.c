// SPDX-License-Identifier: LGPL-2.1
/* The SQL export into an SQLite file. */
#include <fcntl.h>
#include <sqlite3.h>

#include "base/location.h"
#include "output/export/sql.h"

#define READER_PATIENCE_MS 60000

static const struct sf_sql_dialect dialect = {
	.types = { "INTEGER", "INTEGER", "TEXT", "TEXT" },
	.compound_key = " WITHOUT ROWID",
	.hex = { "printf('0x%x', ", ")" },
	.on_delete = { "CREATE TRIGGER delete_recording AFTER DELETE ON recordings BEGIN\n",
		       "END;\n" },
	.drop_on_delete = "DROP TRIGGER IF EXISTS delete_recording;\n",
	.setup = "",
	.has_schema = "SELECT count(*) FROM sqlite_master WHERE name = 'schema_version'",
	.new_id = "SELECT coalesce(max(id), 0) + 1 FROM recordings",
	.begin = "BEGIN IMMEDIATE",
};

struct inserter {
	sqlite3_stmt *statement;
	u64 bound; /* a bit for each parameter that is not NULL */
};

struct database {
	struct sf_sql_db db;
	struct sf_location at;
	sqlite3 *handle;
	int turn; /* holds the lock by which loaders take turns */
	bool created;
	struct inserter inserters[SF_SQL_TABLES];
};

static int fail(struct database *database, struct sf_error *err)
{
	int code = sqlite3_errcode(database->handle),
	    error = sqlite3_system_errno(database->handle);
	const char *text = sqlite3_errmsg(database->handle);

	if (code == SQLITE_NOTADB)
		return sf_fail(err, -EINVAL,
			       "it is not an SQLite database; choose another name with -o");
	if (code == SQLITE_BUSY)
		return sf_fail(
			err, -EBUSY,
			"another program has kept it locked for a minute; end that program's transaction");
	if (error && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		return sf_fail(err, -error, "%s: %s", text, strerror(error));
	return sf_fail(err, -EIO, "%s", text);
}

static int keep_number(void *result, int count, char **values, char **names)
{
	*(s64 *)result = values[0] ? strtoll(values[0], NULL, 10) : 0;
	return 0;
}

static int run(struct sf_sql_db *db, const char *sql, s64 *result, struct sf_error *err)
{
	struct database *database = container_of(db, struct database, db);

	*result = 0;
	return sqlite3_exec(database->handle, sql, keep_number, result, NULL) ?
		       fail(database, err) :
		       0;
}

static int prepare(struct database *database, const struct sf_sql_table *table,
		   sqlite3_stmt **statement)
{
	sf_cleanup(free) char *sql = NULL;
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, "INSERT INTO ");
	sf_sql_print_columns(&out, table);
	for (size_t i = 0; i < table->nr_columns; i++)
		sf_out_str(&out, i ? ", ?" : " VALUES (?");
	sf_out_char(&out, ')');
	sql = sf_out_take(&out);
	return sqlite3_prepare_v2(database->handle, sql, -1, statement, NULL);
}

static int insert(struct sf_sql_db *db, enum sf_sql_table_id id, const struct sf_sql_value *row,
		  struct sf_error *err)
{
	struct database *database = container_of(db, struct database, db);
	struct inserter *inserter = &database->inserters[id];
	const struct sf_sql_table *table = sf_sql_table(id);
	int status = SQLITE_OK;
	u64 bound = 0;

	if (!inserter->statement)
		status = prepare(database, table, &inserter->statement);
	/* Most columns are NULL in every row, and a binding lasts. */
	for (int i = 0; status == SQLITE_OK && i < (int)table->nr_columns; i++) {
		bound |= (u64)row[i].present << i;
		if (row[i].present && table->columns[i].type >= SF_SQL_TEXT)
			status = sqlite3_bind_text(inserter->statement, i + 1, row[i].text,
						   (int)row[i].len, SQLITE_STATIC);
		else if (row[i].present)
			status = sqlite3_bind_int64(inserter->statement, i + 1, row[i].number);
		else if (inserter->bound >> i & 1)
			status = sqlite3_bind_null(inserter->statement, i + 1);
	}
	inserter->bound = bound;
	if (status != SQLITE_OK || sqlite3_step(inserter->statement) != SQLITE_DONE)
		return fail(database, err);
	sqlite3_reset(inserter->statement);
	return 0;
}

static void close_database(struct sf_sql_db *db)
{
	struct database *database = container_of(db, struct database, db);
	struct stat st;

	for (size_t i = 0; i < SF_SQL_TABLES; i++)
		sqlite3_finalize(database->inserters[i].statement);
	/* After a failed write, only the next read plays the journal back. */
	if (database->handle) {
		sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
		sqlite3_exec(database->handle, dialect.has_schema, NULL, NULL, NULL);
	}
	sqlite3_close(database->handle);
	if (database->created && !fstat(database->turn, &st) && !st.st_size)
		unlinkat(database->at.dir, database->at.name, 0);
	if (database->turn >= 0)
		close(database->turn);
	sf_location_release(&database->at);
	free(database);
}

/*
 * SQLite's own lock is polled, and ends with the transaction. This one, on a byte that SQLite never
 * locks, queues loaders for as long as it takes, and lets a failed one remove the file that it
 * made.
 */
static int wait_for_turn(struct database *database)
{
	struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
	struct stat *st = &database->at.st;

	for (st->st_nlink = 0; !st->st_nlink;) {
		if (database->turn >= 0)
			close(database->turn);
		database->turn = sf_location_open(&database->at, O_RDWR | O_CREAT | O_EXCL);
		database->created = database->turn >= 0;
		if (database->turn == -EEXIST)
			database->turn = sf_location_open(&database->at, O_RDWR | O_CREAT);
		if (database->turn < 0)
			return database->turn;
		if (database->created)
			sf_give_to_caller(database->turn);
		if (TEMP_FAILURE_RETRY(fcntl(database->turn, F_OFD_SETLKW, &lock)) ||
		    fstat(database->turn, st))
			return -errno;
	}
	return 0;
}

static int check_file(const struct sf_location *at, struct sf_error *err)
{
	if (at->st.st_mode && !S_ISREG(at->st.st_mode))
		return sf_fail_usage(err, "a database must be a regular file");
	if (sf_location_is_planted(at))
		return sf_fail(err, -EACCES, "user %u has made it, in a shared directory",
			       at->st.st_uid);
	return 0;
}

static int lock_file(struct database *database, const char *path, struct sf_error *err)
{
	int ret;

	if (!strcmp(path, "-"))
		return sf_fail_usage(err, "a database must be a regular file");
	ret = sf_location_find(&database->at, path, err) ?: check_file(&database->at, err);
	if (ret)
		return ret;
	ret = wait_for_turn(database);
	if (ret)
		return sf_fail(err, ret, "%s", strerror(-ret));
	/* Another user may have made it since the first look. */
	return database->created ? 0 : check_file(&database->at, err);
}

static int open_database(struct database *database, const char *path, struct sf_error *err)
{
	sf_cleanup(free) char *locked = NULL;
	sf_cleanup(free) char *real = NULL;
	int ret = lock_file(database, path, err);

	if (ret) {
		sf_error_set(err, err->usage, "%s; choose another place with -o", err->text);
		return ret;
	}
	/* SQLite takes only a path. This one has no link in it, and SQLite is to follow none. */
	locked = sf_format("/proc/self/fd/%d", database->turn);
	real = realpath(locked, NULL);
	if (!real)
		return sf_fail_errno(err, "cannot find it through %s", locked);
	if (sqlite3_open_v2(real, &database->handle,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW,
			    NULL))
		return fail(database, err);
	sqlite3_busy_timeout(database->handle, READER_PATIENCE_MS);
	return 0;
}

int sf_export_sqlite(const struct sf_export_options *options, struct sf_exporter **exporter,
		     struct sf_error *err)
{
	struct database *database = sf_new(struct database);
	int ret;

	database->db = (struct sf_sql_db){ &dialect, options->target, run, insert, close_database };
	database->turn = -1;
	ret = sf_sql_blame(&database->db, open_database(database, options->target, err), err);
	if (!ret)
		return sf_sql_exporter_new(&database->db, exporter, err);
	close_database(&database->db);
	return ret;
}
