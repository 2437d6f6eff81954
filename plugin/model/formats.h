/* SPDX-License-Identifier: LGPL-2.1 */
/* Tracepoint formats, kept both parsed and as the text that a trace.dat must carry. */
#ifndef SF_MODEL_FORMATS_H
#define SF_MODEL_FORMATS_H

#include "base/error.h"
#include "model/session.h"

/*
 * Parses the text of a tracefs "format" file into the session's tep, which is made on first use
 * from the origin's byte order and long size. Adding one id twice gives the first again.
 */
int sf_session_add_format(struct sf_session *session, const char *system, const char *text,
			  size_t len, struct tep_event **parsed, struct sf_error *err);

/*
 * Takes the text of tracefs's printk_formats, which has the strings that fields point to. It does
 * nothing for a session without formats.
 */
void sf_session_add_strings(struct sf_session *session, const char *text, size_t len);

/*
 * libtraceevent crashes on some malformed formats. This runs @parse, which adds those of a file, in
 * a child process, and tells whether that survived.
 */
bool sf_formats_are_safe(void (*parse)(void *context), void *context);

/* The text that @tracepoint was parsed from, or NULL if it was not added here. */
const struct sf_name *sf_session_format_text(const struct sf_session *session,
					     const struct tep_event *tracepoint);

#endif
