/* SPDX-License-Identifier: LGPL-2.1 */
/* Truncated stacks in words: how many there are, why, and what would make them whole. */
#ifndef SF_MODEL_TRUNCATION_H
#define SF_MODEL_TRUNCATION_H

#include "model/session.h"

/* The word for it in JSON. */
const char *sf_truncation_name(enum sf_truncation truncation);

/*
 * Gives the commonest cause among @counts, as words to follow "these stacks", and its remedy.
 * Returns how many had it. If none had any, it sets neither.
 */
u64 sf_truncations_explain(const u64 counts[SF_TRUNCATIONS], const char **cause,
			   const char **remedy);

u64 sf_counts_truncated(const struct sf_counts *counts);
/* Their share, main cause and remedy, for the caller to free; NULL if there are none. */
char *sf_counts_truncation_text(const struct sf_counts *counts);

#endif
