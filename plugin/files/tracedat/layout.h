/* SPDX-License-Identifier: LGPL-2.1 */
/* Lays segments out as a trace.dat of version 7. */
#ifndef SF_FILES_TRACEDAT_LAYOUT_H
#define SF_FILES_TRACEDAT_LAYOUT_H

#include "base/outfile.h"
#include "files/tracedat/encode.h"

/*
 * Writes @count @segments, oldest first, to the open @file. Of @encoder it reads only what is the
 * same in every segment, so another thread may go on with the next.
 */
int sf_dat_lay_out(const struct sf_session *session, const struct sf_dat_encoder *encoder,
		   const struct sf_journal *segments, size_t count, const struct sf_outfile *file,
		   struct sf_error *err);

#endif
