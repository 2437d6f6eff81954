/* SPDX-License-Identifier: LGPL-2.1 */
/* The events of --trace, in a tracefs instance of our own. */
#ifndef SF_CAPTURE_FTRACE_H
#define SF_CAPTURE_FTRACE_H

#include "files/spool/backlog.h"
#include "record/capture/follow.h"

struct sf_ftrace;

/*
 * Sets everything up with tracing off. The arguments must outlive it; free it after a failure too.
 */
int sf_ftrace_open(struct sf_ftrace **result, const struct sf_plan *plan,
		   const struct sf_target *target, struct sf_follow *follow,
		   struct sf_backlog *backlog, struct sf_error *err);
/* Removes the instance. Accepts NULL. */
void sf_ftrace_free(struct sf_ftrace *ftrace);

int sf_ftrace_enable(struct sf_ftrace *ftrace, struct sf_error *err);
void sf_ftrace_disable(struct sf_ftrace *ftrace);

/* The descriptor that turns readable as the @index-th CPU's buffer fills; -1 past the last. */
int sf_ftrace_fd(const struct sf_ftrace *ftrace, size_t index);
void sf_ftrace_drain(struct sf_ftrace *ftrace);
/* Writes to @counts what has been lost since the last time. */
void sf_ftrace_account(struct sf_ftrace *ftrace, struct sf_stream *counts, u64 time);

#endif
