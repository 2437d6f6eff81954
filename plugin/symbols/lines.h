/* SPDX-License-Identifier: LGPL-2.1 */
/* Source lines and inlined calls, from one file's DWARF. */
#ifndef SF_SYMBOLS_LINES_H
#define SF_SYMBOLS_LINES_H

#include <elfutils/libdw.h>

#include "model/session.h"

struct sf_lines;

struct sf_binary;

/* @dwarf is that of @file, and both must outlive the result. */
struct sf_lines *sf_lines_new(Dwarf *dwarf, const struct sf_binary *file,
			      struct sf_session *session);
void sf_lines_free(struct sf_lines *lines);

/*
 * Sets the file, line and inlines of @frame for a link-time address. They hold as long as @lines.
 */
void sf_lines_describe(struct sf_lines *lines, u64 address, struct sf_frame *frame);

/* Looks at the calls that the compiler inlined. */
struct sf_inline_visitor {
	/* Returns bits, which hold for the calls within that function too. */
	u64 (*judge)(struct sf_inline_visitor *visitor, const struct sf_name *function);
	/* For each stretch of link-time addresses with any. */
	void (*mark)(struct sf_inline_visitor *visitor, u64 start, u64 end, u64 bits);
};

/* Goes on from unit *@next until @deadline has passed. Returns whether it has reached the end. */
bool sf_lines_visit_inlines(struct sf_lines *lines, size_t *next, u64 deadline,
			    struct sf_inline_visitor *visitor);

#endif
