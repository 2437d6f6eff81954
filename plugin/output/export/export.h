/* SPDX-License-Identifier: LGPL-2.1 */
/* What the verb "export" asks of each format. */
#ifndef SF_EXPORT_EXPORT_H
#define SF_EXPORT_EXPORT_H

#include "model/stream.h"

struct sf_export_options {
	const char *target; /* a path, "-", or a connection string */
	size_t nr_inputs;
	bool inlined; /* inlined calls are frames of their own */
	bool idle;    /* a flame graph has the threads that never ran too */
	bool diff;    /* the first input is the base that the second is compared with */
};

/*
 * Inputs are loaded in turn. For each that begin() accepted, the verb runs the sink to its end,
 * calls either commit() or rollback(), and then frees the sink and the session. It stops at the
 * first input that fails, and calls finish() only if none did.
 */
struct sf_exporter {
	/*
	 * Whether the records before the damage in a damaged input are committed and finished. The
	 * verb reports the damage either way.
	 */
	bool keeps_damaged;
	/* A NULL *@sink skips the input, as when a database already holds it. */
	int (*begin)(struct sf_exporter *exporter, struct sf_session *session, const char *path,
		     struct sf_sink **sink, struct sf_error *err);
	/* These three may be NULL. rollback() also follows a commit() that failed. */
	int (*commit)(struct sf_exporter *exporter, struct sf_error *err);
	void (*rollback)(struct sf_exporter *exporter);
	int (*finish)(struct sf_exporter *exporter, struct sf_error *err);
	/* Leaves nothing of an output that was not finished. */
	void (*destroy)(struct sf_exporter *exporter);
};

/* Opens the target. @options outlives the exporter, which the verb destroys even on failure. */
typedef int sf_export_fn(const struct sf_export_options *options, struct sf_exporter **exporter,
			 struct sf_error *err);

sf_export_fn sf_export_folded;
sf_export_fn sf_export_flamegraph;
sf_export_fn sf_export_pprof;
sf_export_fn sf_export_perfetto;
sf_export_fn sf_export_sqlite;
sf_export_fn sf_export_postgresql;

#endif
