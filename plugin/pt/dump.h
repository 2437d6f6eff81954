/* SPDX-License-Identifier: LGPL-2.1 */
/* script -D: the packets of an Intel PT trace, a line each, in the form that perf prints. */
#ifndef SF_PT_DUMP_H
#define SF_PT_DUMP_H

#include "base/out.h"

struct sf_pt_buffer;

/* Prints the packets of @buffer to @context, which is a struct sf_out. */
int sf_pt_dump_buffer(void *context, const struct sf_pt_buffer *buffer, struct sf_error *err);

#endif
