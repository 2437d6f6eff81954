/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Random filters and samples, and what the manual says that each filter makes of each sample.
 * This shares no code or table with the filter: it works on words and strings, with Kleene's logic.
 */
#ifndef SF_TEST_ORACLE_H
#define SF_TEST_ORACLE_H

#include "base/out.h"
#include "filter/rig.h"

#define ORACLE_SAMPLES 48

struct oracle_sample {
	struct sf_record record;
	struct rig_args args;
	const struct sf_frame *frames[3];
	const char *mem; /* the words of its data_src */
};

struct oracle {
	u64 state;		 /* of the random numbers */
	const char *const *only; /* the fields to choose from, ending in NULL; or NULL for all */
	struct oracle_sample samples[ORACLE_SAMPLES];
};

/* Prints the seed, which is SF_SEED or else fixed. */
void oracle_start(struct oracle *oracle);
/* How many filters to try: SF_FILTERS, or else @usual. */
unsigned int oracle_rounds(unsigned int usual);
u64 oracle_random(struct oracle *oracle);

/* A value is left out now and then, unless the samples are to be @complete. */
void oracle_new_samples(struct oracle *oracle, struct rig *rig, bool complete);
/* Returns a filter for the caller to free, and sets bit n of *@kept if it keeps sample n. */
char *oracle_new_filter(struct oracle *oracle, u64 *kept);

#endif
