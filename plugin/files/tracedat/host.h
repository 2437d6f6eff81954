/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Reads a file of stock trace-cmd with libtracecmd, and has its plugins print the records. Both
 * trust the file, so they run in a child process.
 */
#ifndef SF_TRACEDAT_HOST_H
#define SF_TRACEDAT_HOST_H

#include "files/tracedat/merge.h"

/*
 * As sf_dat_merge(), but each stamp is the time that "trace-cmd report" shows. Items have their
 * text if @with_text is set. -EPROTONOSUPPORT means that the library cannot open the file.
 */
int sf_dat_host_read(const struct sf_dat_file *file, bool with_text, sf_dat_visit_fn *visit,
		     void *context, struct sf_error *err);

#endif
