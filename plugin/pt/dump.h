/* SPDX-License-Identifier: LGPL-2.1 */
/* script -D: the packets of an Intel PT trace, a line each, in the form that perf prints. */
#ifndef SF_PT_DUMP_H
#define SF_PT_DUMP_H

#include "core/out.h"

/* Prints every Intel PT buffer of the perf.data at @path; "-" is standard input. */
int sf_pt_dump(const char *path, struct sf_out *out, struct sf_error *err);

#endif
