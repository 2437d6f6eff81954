// SPDX-License-Identifier: LGPL-2.1
#include "record/store/trigger.h"

int sf_trigger_open(struct sf_trigger *trigger, const struct sf_plan *plan,
		    const struct sf_session *session, struct sf_error *err)
{
	int ret = 0;

	*trigger = (struct sf_trigger){ 0 };
	if (!plan->trigger)
		return 0;
	trigger->after = plan->options->trigger_after;
	trigger->left = plan->options->trigger_count ?: 1;
	sf_vec_for_each(event, &session->events) {
		struct sf_bound_filter **test = sf_vec_add(&trigger->tests);

		if (!ret && sf_kind_is_data((*event)->kind))
			ret = sf_filter_bind(plan->trigger, *event, SF_BIND_FILE, test, err);
	}
	return ret;
}

void sf_trigger_release(struct sf_trigger *trigger)
{
	sf_vec_for_each(test, &trigger->tests)
		sf_bound_filter_free(*test);
	free(trigger->tests.at);
}

void sf_trigger_forget_frames(struct sf_trigger *trigger)
{
	sf_vec_for_each(test, &trigger->tests)
		sf_bound_filter_forget(*test);
}

bool sf_trigger_test(struct sf_trigger *trigger, const struct sf_record *record)
{
	struct sf_bound_filter *test;

	if (!trigger->left || trigger->deadline || !sf_kind_is_data(record->kind))
		return false;
	test = trigger->tests.at[record->event->index];
	if (!test || sf_bound_filter_test(test, record) != SF_KEEP)
		return false;
	trigger->left--;
	trigger->fired++;
	trigger->deadline = record->v.time + trigger->after;
	return true;
}

u64 sf_trigger_expire(struct sf_trigger *trigger)
{
	u64 deadline = trigger->deadline;

	trigger->deadline = 0;
	if (!trigger->left)
		trigger->end = deadline;
	return deadline;
}

static bool cut_at(struct sf_record *record, u64 end)
{
	struct sf_values *v = &record->v;
	u64 over = v->time > end ? v->time - end : 0;

	if (v->duration <= over)
		return false;
	if (record->kind == SF_KIND_SPAN && over)
		v->has &= ~SF_HAS_RETVAL;
	if (record->kind == SF_KIND_OFFCPU && v->runnable <= over) {
		v->has &= ~SF_HAS_WAKER;
		memset(&record->wait.waker, 0, sizeof(record->wait.waker));
	}
	v->time -= over;
	v->duration -= over;
	v->runnable -= sf_min(v->runnable, over);
	record->v.cut |= over ? SF_CUT_END : 0;
	return true;
}

bool sf_trigger_admits(struct sf_trigger *trigger, struct sf_record *record, bool stopping)
{
	if (record->kind == SF_KIND_OFFCPU || record->kind == SF_KIND_SPAN)
		return cut_at(record, trigger->end);
	if (sf_kind_is_data(record->kind))
		return record->v.time <= trigger->end;
	if (record->kind == SF_KIND_THREAD)
		return true;
	/* What was dropped just before the end is told by the counts that follow it. */
	trigger->next_counts = trigger->next_counts ?: record->v.time;
	return stopping || record->v.time <= trigger->next_counts;
}

void sf_trigger_report(const struct sf_trigger *trigger, const struct sf_session *session)
{
	u64 lost = 0, names = 0;

	if (!trigger->tests.count)
		return;
	sf_vec_for_each(event, &session->events)
		*(sf_event_is_side_band(*event) ? &names : &lost) += (*event)->total.lost;
	if (trigger->deadline && trigger->after)
		sf_note("a record matched the trigger, and the recording ended before --trigger-after had passed");
	else if (!trigger->left)
		sf_note("a record matched the trigger, and the recording ends %s",
			trigger->after ? "after it" : "there");
	else if (trigger->fired)
		sf_note("the trigger fired %llu of %llu times, so the last file has the end of the recording",
			trigger->fired, trigger->fired + trigger->left);
	else
		sf_note("the trigger never fired, so the file has the end of the recording");
	if (lost)
		sf_warn("%llu records were lost before the trigger could see them, so it may have missed a match; sample less often, or filter more in the kernel",
			lost);
	if (names)
		sf_warn("%llu task or mapping records were lost before the trigger could see them, so it may have missed a match on a name",
			names);
}
