/* SPDX-License-Identifier: LGPL-2.1 */
/* What a row of segments holds, sorted as a trace.dat needs it. */
#ifndef SF_FILES_TRACEDAT_CONTENTS_H
#define SF_FILES_TRACEDAT_CONTENTS_H

#include "files/tracedat/encode.h"

/* An entry of a segment. */
struct sf_dat_place {
	const struct sf_journal *segment;
	u64 at;
	u32 size;
	struct sf_dat_range words;
};

struct sf_dat_cpu {
	SF_VEC(struct sf_dat_place) pages;
	u64 size; /* of its data in the file */
	u64 first_time;
	u64 last_time;
};

struct sf_dat_contents {
	SF_VEC(struct sf_dat_cpu) cpus;
	SF_VEC(struct sf_dat_place) words; /* by their entries */
	/* By enum sf_dat_chunk, and then by its number: the rest of the latest such line. */
	struct sf_map lines[SF_DAT_CHUNKS];
	struct sf_map renamed; /* by entry: the line that replaces the dictionary's */
	SF_VEC(char *) texts;
};

/* Fills the zeroed @contents, which needs releasing after a failure too. Gives a negative errno. */
int sf_dat_contents_read(struct sf_dat_contents *contents, const struct sf_journal *segments,
			 size_t count);
void sf_dat_contents_release(struct sf_dat_contents *contents);

/* Appends the compressed body of the KALLSYMS section, which is never in memory as a whole. */
int sf_dat_contents_dictionary(const struct sf_dat_contents *contents,
			       const struct sf_dat_encoder *encoder, struct sf_out *out);

#endif
