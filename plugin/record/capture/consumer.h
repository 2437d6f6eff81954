/* SPDX-License-Identifier: LGPL-2.1 */
/* The worker, as the loop that drains the rings sees it. */
#ifndef SF_RECORD_CAPTURE_CONSUMER_H
#define SF_RECORD_CAPTURE_CONSUMER_H

#include "base/error.h"
#include "base/thread.h"

struct sf_status {
	u64 kept;
	u64 filtered;
	u64 lost;
	u64 bytes;
};

/* Whoever embeds it sets the first two members, and zeroes the rest. */
struct sf_consumer {
	/*
	 * Takes the backlog to its end, on a thread of its own. @late: the recording is over
	 * already.
	 */
	int (*run)(struct sf_consumer *consumer, bool late, struct sf_error *err);
	bool eager; /* it starts with the recording, however short that is */

	/* It writes these with sf_write_once(). */
	bool has_enough; /* the recording should end */
	bool has_saved;	 /* the spool has records in it */
	struct sf_status status;

	/* These are the loop's. */
	int wake; /* readable once run() has returned */
	bool started;
	bool late;
	bool done;
	int nice;
	int result;
	struct sf_error err;
	pthread_t thread;
};

int sf_consumer_start(struct sf_consumer *consumer, bool late, int nice, struct sf_error *err);
/* Waits for it, and returns what run() did. */
int sf_consumer_join(struct sf_consumer *consumer, struct sf_error *err);

/* The time since the start, the counts and any size, in one line for the caller to free. */
char *sf_status_text(const struct sf_status *status, u64 elapsed);

#endif
