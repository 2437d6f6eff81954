/* SPDX-License-Identifier: LGPL-2.1 */
/* Source lines and inlined calls, from one file's DWARF. */
#ifndef SF_SYMBOLS_LINES_H
#define SF_SYMBOLS_LINES_H

#include <elfutils/libdw.h>

#include "model/session.h"

struct sf_lines;

/* @dwarf must outlive the result. */
struct sf_lines *sf_lines_new(Dwarf *dwarf, struct sf_session *session);
void sf_lines_free(struct sf_lines *lines);

/* Sets the file, line and inlines of @frame for a link-time address. They hold as long as @lines.
 */
void sf_lines_describe(struct sf_lines *lines, u64 address, struct sf_frame *frame);

#endif
