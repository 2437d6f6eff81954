// SPDX-License-Identifier: LGPL-2.1
#include "record/plan/options.h"

const struct sf_event_spec *sf_record_options_intel_pt(const struct sf_record_options *options)
{
	for (size_t i = 0; i < options->events.count; i++)
		if (options->events.at[i].class == SF_CLASS_INTEL_PT)
			return &options->events.at[i];
	return NULL;
}

bool sf_filter_option_has_addresses(const struct sf_record_options *options,
				    const struct sf_filter_option *filter, size_t index)
{
	return sf_filter_option_binds(filter, index) &&
	       options->events.at[index].class == SF_CLASS_INTEL_PT &&
	       sf_address_filter_is_one(filter->text);
}

bool sf_record_options_name_tasks(const struct sf_record_options *options)
{
	return options->pids || options->tids || options->user;
}

bool sf_record_options_cpu_wide(const struct sf_record_options *options)
{
	if (sf_record_options_name_tasks(options))
		return false;
	return options->all_cpus || options->cpus || options->cgroups || !options->command;
}

bool sf_record_options_follow_command(const struct sf_record_options *options)
{
	return !sf_record_options_name_tasks(options) && !sf_record_options_cpu_wide(options);
}

bool sf_record_options_have_spans(const struct sf_record_options *options)
{
	sf_vec_for_each(spec, &options->events)
		if (spec->class == SF_CLASS_SPAN)
			return true;
	return false;
}
