/* SPDX-License-Identifier: LGPL-2.1 */
/* The names that a just-in-time compiler gives its code in /tmp/perf-PID.map. */
#ifndef SF_SYMBOLS_JIT_H
#define SF_SYMBOLS_JIT_H

#include "symbols/symtab.h"
#include "symbols/tasks.h"

struct sf_jit;

struct sf_jit *sf_jit_new(const struct sf_machine_options *options,
			  const struct sf_process *process);
void sf_jit_free(struct sf_jit *jit);

/*
 * Reads what the file has gained, and returns whether there was anything. A last line that has no
 * newline may be half written, and is read only with @to_end.
 */
bool sf_jit_read(struct sf_jit *jit, const struct sf_machine_options *options,
		 const struct sf_process *process, bool to_end);

bool sf_jit_is_empty(const struct sf_jit *jit);
struct sf_hit sf_jit_find(struct sf_jit *jit, struct sf_session *session, u64 addr);

#endif
