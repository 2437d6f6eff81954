// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/aux.h"

#include "record/plan/plan.h"

static int check_options(const struct sf_plan *plan, const struct sf_event_spec *spec,
			 struct sf_error *err)
{
	const struct sf_record_options *options = plan->options;
	struct sf_itrace itrace;

	for (const struct sf_event_spec *other = spec + 1;
	     other < options->events.at + options->events.count; other++)
		if (other->class == SF_CLASS_INTEL_PT)
			return sf_fail_usage(
				err,
				"a CPU makes one Intel PT trace at a time; put all terms into one intel_pt event");
	if (options->overwrite)
		return sf_fail_usage(
			err,
			"--overwrite does not work with intel_pt; bound the recording with --max-size");
	if (options->switches || options->view)
		return sf_fail_usage(
			err,
			"an Intel PT trace is decoded when the recording ends, so it cannot go with --switch-output, --stream or --live");
	if (!(spec->attr.config & SF_PT_CTL_TSC))
		return sf_fail_usage(
			err,
			"without time, a CPU's Intel PT trace cannot be told apart by task; drop tsc=0");
	return options->itrace ? sf_itrace_parse(&itrace, options->itrace, err) : 0;
}

static int check_filter(const struct sf_address_filter *filter, const struct sf_event_plan *event,
			struct sf_error *err)
{
	if (filter->in_file && event->cpu_wide)
		return sf_fail_usage(
			err,
			"the kernel filters by a file's addresses only for tasks; in place of whole CPUs, name a command, -p or -t");
	return 0;
}

int sf_aux_plan(struct sf_plan *plan, struct sf_error *err)
{
	const struct sf_record_options *options = plan->options;
	const struct sf_event_spec *spec = sf_record_options_intel_pt(options);
	struct sf_event_plan *event;

	if (!spec && (options->itrace || options->aux_bytes))
		return sf_fail_usage(err, "%s is for Intel PT; add -e intel_pt//",
				     options->itrace ? "--itrace" : "a second size in -m");
	if (!spec)
		return 0;
	plan->aux.spec = spec;
	event = &plan->events.at[spec - options->events.at];
	/* Its own records are only gaps: the decoder adds events for the rest. */
	event->event->kind = SF_KIND_GAP;
	event->attr.freq = 0;
	event->attr.sample_period = 1;
	event->attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	event->attr.sample_id_all = 1;
	event->layout = event->attr;
	plan->events.at[plan->events.count - 1].attr.context_switch = 1;
	/* Only perf's own clock is a fixed function of the TSC, which the packets count in. */
	sf_vec_for_each(each, &plan->events)
		each->attr.use_clockid = each->attr.clockid = 0;
	return check_options(plan, spec, err) ?: check_filter(&options->address_filter, event, err);
}
