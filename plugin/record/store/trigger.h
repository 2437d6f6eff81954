/* SPDX-License-Identifier: LGPL-2.1 */
/* A flight recorder's --trigger: which kept record ends a file, and when. */
#ifndef SF_RECORD_STORE_TRIGGER_H
#define SF_RECORD_STORE_TRIGGER_H

#include "record/plan/plan.h"

struct sf_trigger {
	SF_VEC(struct sf_bound_filter *) tests; /* by event; NULL for one without data */
	u64 after;
	u64 left;     /* how many more times it may fire */
	u64 fired;    /* and how many times it has */
	u64 deadline; /* the last time that belongs to the file of the latest match; 0 for none */
	u64 end;      /* that of the last match, once it has passed; else 0 */
	u64 next_counts; /* the time of the first counts after that */
};

/* Without a trigger in @plan, or zeroed, it never fires. Release it after a failure too. */
int sf_trigger_open(struct sf_trigger *trigger, const struct sf_plan *plan,
		    const struct sf_session *session, struct sf_error *err);
void sf_trigger_release(struct sf_trigger *trigger);
void sf_trigger_forget_frames(struct sf_trigger *trigger);

/* Returns whether the kept @record has fired it, and so has set the deadline. */
bool sf_trigger_test(struct sf_trigger *trigger, const struct sf_record *record);
/* Notes that the deadline has passed, and returns it. */
u64 sf_trigger_expire(struct sf_trigger *trigger);

/*
 * Whether @record, which comes after the end, is part of the recording. A wait or a span is cut.
 * @stopping says that the counts are the last ones.
 */
bool sf_trigger_admits(struct sf_trigger *trigger, struct sf_record *record, bool stopping);

/*
 * Tells the user how it went. The file's counts cover its window alone, so earlier loss is named.
 */
void sf_trigger_report(const struct sf_trigger *trigger, const struct sf_session *session);

#endif
