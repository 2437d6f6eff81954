// SPDX-License-Identifier: LGPL-2.1
#include "base/progress.h"

#define FIRST_DELAY (500 * NSEC_PER_MSEC)
#define INTERVAL    (100 * NSEC_PER_MSEC)

void sf_progress_start(struct sf_progress *progress, const char *label)
{
	*progress = (struct sf_progress){
		.label = label && isatty(STDERR_FILENO) ? label : NULL,
		.next = sf_now() + FIRST_DELAY,
	};
}

void sf_progress_update(struct sf_progress *progress, u64 records, u64 done, u64 total)
{
	if (!progress->label || sf_now() < progress->next)
		return;
	progress->next = sf_now() + INTERVAL;
	progress->shown = true;
	fprintf(stderr, "\r%s: %llu records", progress->label, records);
	if (total)
		fprintf(stderr, ", %llu%%", sf_min(done, total) * 100 / total);
}

void sf_progress_clear(struct sf_progress *progress)
{
	if (progress->shown)
		fputs("\r\033[K", stderr);
	progress->shown = false;
}
