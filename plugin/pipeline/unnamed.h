/* SPDX-License-Identifier: LGPL-2.1 */
/* Counts the samples whose function has no name, and says how to get the names. */
#ifndef SF_PIPELINE_UNNAMED_H
#define SF_PIPELINE_UNNAMED_H

#include "model/session.h"

/* A zeroed one is empty. */
struct sf_unnamed {
	u64 samples; /* with a name or without */
	struct sf_map causes;
};

void sf_unnamed_add(struct sf_unnamed *unnamed, const struct sf_record *record);

static inline void sf_unnamed_count(struct sf_unnamed *unnamed, const struct sf_record *record)
{
	if (record->kind != SF_KIND_SAMPLE || !record->frame)
		return;
	unnamed->samples++;
	if (sf_unlikely(!record->frame->sym))
		sf_unnamed_add(unnamed, record);
}

/* Prints a note if they are many. With @named_late, generated code has got its names meanwhile. */
void sf_unnamed_explain(const struct sf_unnamed *unnamed, bool named_late);
void sf_unnamed_release(struct sf_unnamed *unnamed);

#endif
