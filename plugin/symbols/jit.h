/* SPDX-License-Identifier: LGPL-2.1 */
/* The names that a just-in-time compiler gives its code in /tmp/perf-PID.map. */
#ifndef SF_SYMBOLS_JIT_H
#define SF_SYMBOLS_JIT_H

#include "symbols/symtab.h"
#include "symbols/tasks.h"

struct sf_jit;

/* Never fails: without a file, the map is empty. */
struct sf_jit *sf_jit_load(const struct sf_machine_options *options,
			   const struct sf_process *process);
void sf_jit_free(struct sf_jit *jit);

struct sf_hit sf_jit_find(struct sf_jit *jit, struct sf_session *session, u64 addr);

#endif
