// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/describe.h"

#include <time.h>

#include "files/spool/manifest.h"
#include "record/capture/aux.h"

static struct sf_layout layout_of(const struct sf_plan *plan, const struct sf_event *event)
{
	const struct sf_event_plan *planned;

	if (event->index >= plan->events.count)
		return (struct sf_layout){
			.fields = event->fields,
			.filter = plan->options->only_in_spans && event->fields & SF_HAS_SPAN ?
					  sf_strdup(SF_IN_SPAN) :
					  NULL,
		};
	planned = &plan->events.at[event->index];
	return (struct sf_layout){
		.attr = planned->layout,
		.path = planned->path,
		.words = planned->config.words,
		.fixed_uid = planned->fixed_uid,
		.uid = getuid(),
		.gid = getgid(),
		.is_side_band = planned == sf_plan_side_band(plan),
		.ring = planned->ring,
		.shares_ring = planned->shares_ring,
		.copies_stack = planned->copies_stack,
		.waker_stack = plan->options->waker_stack,
		.fields = planned->fields,
		.filter = planned->bound ? sf_strdup(sf_bound_filter_text(planned->bound)) : NULL,
	};
}

void sf_plan_describe(const struct sf_plan *plan, struct sf_out *out)
{
	struct sf_manifest manifest = { 0 };
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	manifest.wall_offset =
		wall.tv_sec * NSEC_PER_SEC + wall.tv_nsec - sf_aux_time(plan, sf_now());
	sf_vec_for_each(event, &plan->session.events)
		*sf_vec_add(&manifest.layouts) = layout_of(plan, *event);
	sf_manifest_encode(&manifest, &plan->session, out);
	sf_manifest_release(&manifest);
}
