// SPDX-License-Identifier: LGPL-2.1
#include "cmd/filters.h"

#include "filter/filter.h"

/* The kernel has dropped what it could rule out. The whole filter now decides on the rest. */
int sf_filters_open(struct sf_filters *filters, struct sf_replay *replay, struct sf_sink *sink,
		    struct sf_error *err)
{
	const struct sf_manifest *manifest = &replay->decoder.manifest;
	struct sf_pipeline_options options = { &replay->source, sink };

	sf_vec_for_each(layout, &manifest->layouts) {
		struct sf_filter *filter = NULL;
		int ret = layout->filter ? sf_filter_parse(&filter, layout->filter, err) : 0;

		sf_vec_add(&filters->by_event)->filter = filter;
		if (ret)
			return ret;
		if (layout == manifest->decoded)
			options.filter = filter;
	}
	options.event_filters = filters->by_event.at;
	options.nr_event_filters = filters->by_event.count;
	return sf_pipeline_open(&options, &filters->pipeline, err);
}

void sf_filters_release(struct sf_filters *filters)
{
	sf_pipeline_free(filters->pipeline);
	sf_vec_for_each(own, &filters->by_event)
		sf_filter_free((struct sf_filter *)own->filter);
	free(filters->by_event.at);
}
