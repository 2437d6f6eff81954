// SPDX-License-Identifier: LGPL-2.1
#include "report/report.h"

int sf_report_profile(struct sf_session *session, const struct sf_report_options *options,
		      struct sf_sink **sink, struct sf_error *err)
{
	return sf_fail_usage(err, "report needs --stat, --mem or --irq");
}

int sf_report_offcpu(struct sf_session *session, const struct sf_report_options *options,
		     struct sf_sink **sink, struct sf_error *err)
{
	return sf_report_profile(session, options, sink, err);
}
