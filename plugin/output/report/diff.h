/* SPDX-License-Identifier: LGPL-2.1 */
/* report --diff: what has changed since another recording. */
#ifndef SF_REPORT_DIFF_H
#define SF_REPORT_DIFF_H

#include "output/report/report.h"

enum sf_diff_kind {
	SF_DIFF_ALL,
	SF_DIFF_WAITS,
	SF_DIFF_MEMORY,
	SF_DIFF_SPANS,
};

/* Makes the sink of one recording, which prints nothing. The two sinks share no data. */
int sf_diff_side(struct sf_session *session, const struct sf_report_options *options,
		 enum sf_diff_kind kind, struct sf_sink **sink, struct sf_error *err);

/* Both sinks must have been finished. */
int sf_diff_print(struct sf_sink *base, struct sf_sink *now, struct sf_error *err);

#endif
