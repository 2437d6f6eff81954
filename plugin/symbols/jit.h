/* SPDX-License-Identifier: LGPL-2.1 */
/* The names that a just-in-time compiler gives its code in /tmp/perf-PID.map. */
#ifndef SF_SYMBOLS_JIT_H
#define SF_SYMBOLS_JIT_H

#include "symbols/machine.h"
#include "symbols/ranges.h"

struct sf_jit;

/* The process that writes a map. */
struct sf_jit_writer {
	u32 pid;
	u32 inner_pid;		    /* in its own PID namespace; 0 if unknown */
	const struct sf_name *root; /* or NULL */
};

struct sf_jit *sf_jit_new(const struct sf_machine_options *options,
			  const struct sf_jit_writer *writer);
void sf_jit_free(struct sf_jit *jit);

/*
 * Reads what the file has gained, and returns whether there was anything. A last line that has no
 * newline may be half written, and is read only with @to_end.
 */
bool sf_jit_read(struct sf_jit *jit, const struct sf_machine_options *options, bool to_end);

bool sf_jit_is_empty(const struct sf_jit *jit);
/* Its value is the name. It holds until the next call. */
const struct sf_range *sf_jit_find(struct sf_jit *jit, u64 addr);

#endif
