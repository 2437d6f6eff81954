/* SPDX-License-Identifier: LGPL-2.1 */
/* Reads what plain "trace-cmd record" wrote, as records of kind "trace". */
#ifndef SF_TRACEDAT_FOREIGN_H
#define SF_TRACEDAT_FOREIGN_H

#include "files/tracedat/merge.h"
#include "model/stream.h"

struct sf_dat_foreign;

/* Fills in the origin of @source, and adds each event that @file has a record of. */
int sf_dat_foreign_new(const struct sf_dat_file *file, struct sf_source *source,
		       struct sf_dat_foreign **result, struct sf_error *err);
void sf_dat_foreign_free(struct sf_dat_foreign *foreign);

bool sf_dat_foreign_is_damaged(const struct sf_dat_foreign *foreign);

/* As a source's read(). It adds to *@skipped the records whose format the file lacks. */
int sf_dat_foreign_read(struct sf_dat_foreign *foreign, struct sf_sink *sink, u64 *skipped,
			struct sf_error *err);

#endif
