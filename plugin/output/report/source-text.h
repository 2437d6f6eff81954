/* SPDX-License-Identifier: LGPL-2.1 */
/* The text of source lines, from the files that debug information names. */
#ifndef SF_REPORT_SOURCE_TEXT_H
#define SF_REPORT_SOURCE_TEXT_H

#include "model/session.h"

/* Ready once @symfs is set in a zeroed one. */
struct sf_source_texts {
	const char *symfs; /* or NULL */
	struct sf_map files;
};

/*
 * The line without its indentation, or NULL. It holds as long as @texts. A file that was written
 * after the second @built, unless that is 0, gets one warning.
 */
const char *sf_source_text(struct sf_source_texts *texts, const struct sf_name *path, u32 line,
			   s64 built);
void sf_source_texts_release(struct sf_source_texts *texts);

#endif
