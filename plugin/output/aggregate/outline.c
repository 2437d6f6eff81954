// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/outline.h"

#include "output/aggregate/table.h"

/* Lengths differ if one is a tenth longer. */
#define LENGTH_PART 10

void sf_outline_release(struct sf_outline *outline)
{
	sf_vec_for_each(event, &outline->events) {
		free(event->name);
		free(event->unit);
		free(event->filter);
	}
	free(outline->events.at);
	*outline = (struct sf_outline){ 0 };
}

void sf_outline_take(struct sf_outline *outline, const struct sf_session *session, u64 last_time,
		     bool (*counts)(const struct sf_event *event))
{
	u64 end = session->origin.end ?: last_time,
	    start = session->origin.window ?: session->origin.start;

	sf_outline_release(outline);
	outline->length = end - sf_min(end, start);
	sf_vec_for_each(at, &session->events) {
		const struct sf_event *event = *at;

		if (sf_kind_is_data(event->kind) && !event->hidden && (!counts || counts(event)))
			*sf_vec_add(&outline->events) = (struct sf_outline_event){
				event->index,
				sf_strdup(event->name),
				sf_strdup(event->unit),
				sf_strdup(event->filter ?: "none"),
				event->kind,
				event->total.kept,
			};
	}
}

static bool are_alike(const struct sf_outline_event *a, const struct sf_outline_event *b)
{
	return a->kind == b->kind && !strcmp(a->unit, b->unit);
}

static const struct sf_outline_event *namesake(const struct sf_outline_event *event,
					       const struct sf_outline *other)
{
	sf_vec_for_each(candidate, &other->events)
		if (are_alike(event, candidate) && !strcmp(event->name, candidate->name))
			return candidate;
	return NULL;
}

/* The only event of @own that is like @event and has no namesake in @other; or NULL. */
static const struct sf_outline_event *left_over(const struct sf_outline *own,
						const struct sf_outline_event *event,
						const struct sf_outline *other)
{
	const struct sf_outline_event *found = NULL;

	sf_vec_for_each(candidate, &own->events) {
		if (!are_alike(event, candidate) || namesake(candidate, other))
			continue;
		if (found)
			return NULL;
		found = candidate;
	}
	return found;
}

/* perf has other names for some events, such as cycles:P and offcpu-time. */
const struct sf_outline_event *sf_outline_partner(const struct sf_outline *own,
						  const struct sf_outline_event *event,
						  const struct sf_outline *other)
{
	const struct sf_outline_event *partner = namesake(event, other);

	if (partner || event->kind == SF_KIND_TRACE || left_over(own, event, other) != event)
		return partner;
	return left_over(other, event, own);
}

void sf_outlines_warn(const struct sf_outline *base, const struct sf_outline *now)
{
	u64 shorter = sf_min(base->length, now->length);

	sf_vec_for_each(event, &now->events) {
		const struct sf_outline_event *old = sf_outline_partner(now, event, base);

		if (!old && event->has_records)
			sf_warn("the events differ: the base has no %s", event->name);
		if (old && strcmp(old->name, event->name) != 0)
			sf_warn("the events differ: %s is compared with %s of the base",
				event->name, old->name);
		if (old && strcmp(old->filter, event->filter) != 0)
			sf_warn("the filters of %s differ: the base has %s, and this has %s",
				event->name, old->filter, event->filter);
	}
	sf_vec_for_each(event, &base->events)
		if (event->has_records && !sf_outline_partner(base, event, now))
			sf_warn("the events differ: only the base has %s", event->name);
	if (sf_max(base->length, now->length) > shorter + shorter / LENGTH_PART)
		sf_warn("the lengths differ: the base took %s, and this %s; unless both hold the same work, compare the shares",
			sf_duration_text(base->length).text, sf_duration_text(now->length).text);
}
