/* SPDX-License-Identifier: LGPL-2.1 */
/* The sinks that print each record: as text in the manner of perf script, and as JSON. */
#ifndef SF_SCRIPT_SCRIPT_H
#define SF_SCRIPT_SCRIPT_H

#include "base/out.h"
#include "model/stream.h"
#include "output/script/fields.h"

struct sf_script_options {
	struct sf_out *out; /* the verb flushes it */
	struct sf_script_fields fields[SF_SCRIPT_CLASSES];
	bool nanoseconds;
	bool no_inlines;
	u32 max_stack; /* 0 hides stacks */
};

/* @session and @options must outlive the sink. */
struct sf_sink *sf_script_text(const struct sf_session *session,
			       const struct sf_script_options *options);
struct sf_sink *sf_script_json(const struct sf_session *session,
			       const struct sf_script_options *options);

/* What either sink returns for a record: a write that failed ends the stream. */
static inline int sf_script_check(const struct sf_out *out, struct sf_error *err)
{
	if (sf_unlikely(out->error))
		return sf_fail(err, out->error, "cannot write standard output: %s",
			       strerror(-out->error));
	return 0;
}

#endif
