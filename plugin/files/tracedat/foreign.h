/* SPDX-License-Identifier: LGPL-2.1 */
/* Reads what plain "trace-cmd record" wrote, as records of kind "trace". */
#ifndef SF_TRACEDAT_FOREIGN_H
#define SF_TRACEDAT_FOREIGN_H

#include "files/tracedat/merge.h"
#include "model/stream.h"

struct sf_dat_foreign;

/* Fills in @session's origin, and adds each event that @file has a record of. */
int sf_dat_foreign_new(const struct sf_dat_file *file, struct sf_session *session,
		       struct sf_dat_foreign **result, struct sf_error *err);
void sf_dat_foreign_free(struct sf_dat_foreign *foreign);

/* Gives SF_DAT_UNKNOWN, without a message, for an item whose format the file lacks. */
int sf_dat_foreign_pass(struct sf_dat_foreign *foreign, const struct sf_dat_item *item,
			struct sf_sink *sink, struct sf_error *err);

#endif
