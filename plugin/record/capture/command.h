/* SPDX-License-Identifier: LGPL-2.1 */
/* The user's command: forked early, held until everything is ready, then let go. */
#ifndef SF_CAPTURE_COMMAND_H
#define SF_CAPTURE_COMMAND_H

#include "base/error.h"

struct sf_command {
	pid_t pid; /* 0 for none, and once it is reaped */
	int gate;  /* the child execs on a byte from here, and sends errno back if it cannot */
	const char *name;
	bool setuid;
	bool terminated; /* by us */
	int status;	 /* as a shell would report it */
};

/*
 * Fails at once if there is no such program. The child has our limits and signals as they are now.
 * With @to_stderr, its standard output goes to our standard error.
 */
int sf_command_fork(struct sf_command *command, char **argv, bool to_stderr, struct sf_error *err);
int sf_command_exec(struct sf_command *command, struct sf_error *err);

/* Whether it has ended; with @wait, waits for that. */
bool sf_command_reap(struct sf_command *command, bool wait);
void sf_command_terminate(struct sf_command *command);

/* A child that is still held exits without running anything. Accepts a zeroed one. */
void sf_command_release(struct sf_command *command);

#endif
