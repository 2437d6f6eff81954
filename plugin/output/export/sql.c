// SPDX-License-Identifier: LGPL-2.1
/* Loads recordings so that a database holds each record once, or nothing of a failed export. */
#include "output/export/sql.h"

#include <stdarg.h>

#define MAX_RECORDING (INT64_MAX / SF_SQL_ID_RANGE - 1)

/* Other loads of the same recording as the load called "mine". */
#define SIBLINGS                               \
	"SELECT other.id FROM recordings mine" \
	" JOIN recordings other ON other.origin = mine.origin AND other.id <> mine.id"

struct loader {
	struct sf_exporter exporter;
	struct sf_sql_db *db;
	const char *path; /* of the input in hand */
	s64 recording;
};

int sf_sql_blame(const struct sf_sql_db *db, int ret, struct sf_error *err)
{
	if (ret)
		sf_error_set(err, err->usage, "cannot export to %s: %s", db->name, err->text);
	return ret;
}

static sf_printf_like(4, 5) int ask(struct loader *loader, s64 *result, struct sf_error *err,
				    const char *fmt, ...)
{
	char sql[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(sql, sizeof(sql), fmt, args);
	va_end(args);
	return loader->db->run(loader->db, sql, result, err);
}

static int tell(struct loader *loader, const char *sql, struct sf_error *err)
{
	s64 ignored;

	return sql ? loader->db->run(loader->db, sql, &ignored, err) : 0;
}

static int upgrade_schema(struct loader *loader, int version, struct sf_error *err)
{
	sf_cleanup(free) char *schema = sf_sql_schema(loader->db->dialect, version);
	int ret = tell(loader, schema, err);

	if (ret && (strstr(err->text, "already exists") || strstr(err->text, "duplicate column")))
		return sf_fail(err, ret, "%s, and is not ours; %schoose another database with -o",
			       err->text, version ? "rename that, or " : "");
	return ret;
}

/* 0 for a database that has no schema yet. */
static int find_version(struct loader *loader, s64 *version, struct sf_error *err)
{
	int ret = ask(loader, version, err, "%s", loader->db->dialect->has_schema);

	if (ret || !*version)
		return ret;
	ret = ask(loader, version, err, "SELECT max(version) FROM schema_version");
	if (!ret && *version > SF_SQL_VERSION)
		return sf_fail(
			err, -EPROTO,
			"its schema has version %lld, and this program knows only %d; upgrade trace-cmd sample-filter, or choose another database with -o",
			*version, SF_SQL_VERSION);
	if (!ret && *version < 1)
		return sf_fail(
			err, -EPROTO,
			"its table schema_version is not ours; choose another database with -o");
	return ret;
}

static int open_schema(struct loader *loader, struct sf_error *err)
{
	const struct sf_sql_dialect *dialect = loader->db->dialect;
	s64 version = 0;
	int ret = tell(loader, dialect->begin, err) ?: find_version(loader, &version, err);

	/* Another loader may be making or upgrading it now. */
	if (!ret && version < SF_SQL_VERSION)
		ret = tell(loader, dialect->lock, err) ?: find_version(loader, &version, err);
	return ret || version == SF_SQL_VERSION ? ret : upgrade_schema(loader, (int)version, err);
}

static int begin(struct sf_exporter *exporter, struct sf_session *session, const char *path,
		 struct sf_sink **sink, struct sf_error *err)
{
	struct loader *loader = container_of(exporter, struct loader, exporter);
	int ret = tell(loader, "SAVEPOINT input", err);

	if (!ret)
		ret = ask(loader, &loader->recording, err, "%s", loader->db->dialect->new_id);
	if (!ret && (loader->recording < 1 || loader->recording > MAX_RECORDING))
		ret = sf_fail(err, -ERANGE,
			      "it has run out of recording ids; choose another database with -o");
	if (ret)
		return sf_sql_blame(loader->db, ret, err);
	loader->path = path;
	*sink = sf_sql_sink_new(loader->db, session, loader->recording, path);
	return 0;
}

/* Pieces of one recording may stand side by side, but not cover one time on one CPU twice. */
static int refuse_overlap(struct loader *loader, struct sf_error *err)
{
	s64 other = 0;
	int ret = ask(loader, &other, err,
		      SIBLINGS
		      " JOIN counts a ON a.recording_id = mine.id"
		      " JOIN counts b ON b.recording_id = other.id"
		      " AND coalesce(a.cpu, -1) = coalesce(b.cpu, -1)"
		      " JOIN events ae ON ae.id = a.event_id JOIN events be ON be.id = b.event_id"
		      " WHERE mine.id = %lld AND ae.name = be.name"
		      " AND a.first_time <= b.last_time AND b.first_time <= a.last_time",
		      loader->recording);

	if (ret || !other)
		return ret;
	return sf_fail(
		err, -EEXIST,
		"it holds the same stretch of the recording in %s, filtered or cut differently, and would count it twice\n"
		"choose another database with -o, or first run: DELETE FROM recordings WHERE id = %lld;",
		loader->path, other);
}

/* What an input holds is known only at its end, so it is loaded first and judged here. */
static int commit(struct sf_exporter *exporter, struct sf_error *err)
{
	struct loader *loader = container_of(exporter, struct loader, exporter);
	int ret = tell(loader, loader->db->dialect->lock, err);
	s64 same = 0;

	if (!ret)
		ret = ask(loader, &same, err,
			  SIBLINGS " WHERE mine.id = %lld AND other.digest = mine.digest",
			  loader->recording);
	if (!ret)
		ret = same ? tell(loader, "ROLLBACK TO input", err) : refuse_overlap(loader, err);
	if (!ret)
		ret = tell(loader, "RELEASE input", err);
	if (!ret && same)
		sf_note("%s is already in the database, as recording %lld", loader->path, same);
	return sf_sql_blame(loader->db, ret, err);
}

static int finish(struct sf_exporter *exporter, struct sf_error *err)
{
	struct loader *loader = container_of(exporter, struct loader, exporter);

	return sf_sql_blame(loader->db, tell(loader, "COMMIT", err), err);
}

static void destroy(struct sf_exporter *exporter)
{
	struct loader *loader = container_of(exporter, struct loader, exporter);

	loader->db->close(loader->db);
	free(loader);
}

int sf_sql_exporter_new(struct sf_sql_db *db, struct sf_exporter **exporter, struct sf_error *err)
{
	struct loader *loader = sf_new(struct loader);

	loader->db = db;
	loader->exporter = (struct sf_exporter){
		.begin = begin,
		.commit = commit,
		.finish = finish,
		.destroy = destroy,
	};
	*exporter = &loader->exporter;
	return sf_sql_blame(db, open_schema(loader, err), err);
}
