/* SPDX-License-Identifier: LGPL-2.1 */
/* A progress line on standard error, shown only on a terminal and only for long work. */
#ifndef SF_BASE_PROGRESS_H
#define SF_BASE_PROGRESS_H

#include "base/util.h"

struct sf_progress {
	const char *label; /* NULL when there is nothing to show */
	u64 next;
	bool shown;
};

void sf_progress_start(struct sf_progress *progress, const char *label);
void sf_progress_update(struct sf_progress *progress, u64 records, u64 done, u64 total);
void sf_progress_clear(struct sf_progress *progress);

#endif
