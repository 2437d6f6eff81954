/* SPDX-License-Identifier: LGPL-2.1 */
/* The instructions of one function, from the very file that was recorded. */
#ifndef SF_REPORT_LISTING_H
#define SF_REPORT_LISTING_H

#include "model/session.h"

struct sf_instruction {
	u64 offset; /* in the function */
	char *text; /* NULL if it is not known */
	const struct sf_name *file;
	u32 line;
};

struct sf_listing {
	SF_VEC(struct sf_instruction) instructions; /* by their offsets */
	const char *problem; /* why there are only the sampled ones, without their text; or NULL */
	s64 built;	     /* when the file was written, in seconds; 0 if unknown */
};

/*
 * Fills the zeroed @listing for the function of the @count frames in @sampled, which are sorted by
 * their offsets. Each of those offsets gets an instruction.
 */
void sf_listing_read(struct sf_listing *listing, struct sf_session *session, const char *symfs,
		     const struct sf_frame *const *sampled, size_t count);
void sf_listing_release(struct sf_listing *listing);

#endif
