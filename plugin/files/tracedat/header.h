/* SPDX-License-Identifier: LGPL-2.1 */
/* The lines of the PRINTK section that describe the recording and its events. */
#ifndef SF_TRACEDAT_HEADER_H
#define SF_TRACEDAT_HEADER_H

#include "files/tracedat/decode.h"
#include "files/tracedat/encode.h"

void sf_dat_header_write(struct sf_out *out, const struct sf_session *session,
			 const struct sf_dat_encoder *encoder, u64 span);

/*
 * Fills in the origin and adds the events of the decoder's session, which has the file's formats.
 * Cuts @printk into words.
 */
int sf_dat_header_read(char *printk, struct sf_dat_decoder *decoder, u64 *span,
		       struct sf_error *err);

#endif
