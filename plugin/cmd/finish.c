// SPDX-License-Identifier: LGPL-2.1
#include "cmd/finish.h"

#include "files/spool/replay.h"
#include "files/tracedat/tracedat.h"
#include "output/report/report.h"
#include "pipeline/pipeline.h"

struct filters {
	struct sf_event_filter *at;
	size_t count;
};

static void filters_release_on_exit(struct filters *filters)
{
	for (size_t i = 0; i < filters->count; i++)
		sf_filter_free((struct sf_filter *)filters->at[i].filter);
	free(filters->at);
}

/* The kernel has dropped what it could rule out. The whole filter now decides on the rest. */
static int load_filters(const struct sf_finish *finish, const struct sf_manifest *manifest,
			struct filters *filters, struct sf_error *err)
{
	int ret = 0;

	filters->count = manifest->layouts.count;
	filters->at = sf_alloc(filters->count, sizeof(*filters->at));
	for (size_t i = 0; !ret && i < filters->count; i++) {
		struct sf_filter *filter = NULL;

		if (manifest->layouts.at[i].filter)
			ret = sf_filter_parse(&filter, manifest->layouts.at[i].filter, err);
		filters->at[i].filter = filter;
		if (i < finish->nr_samplers)
			sf_sampler_rejections(&finish->samplers[i], filters->at[i].rejected);
	}
	return ret;
}

int sf_finish_run(const struct sf_finish *finish, struct sf_error *err)
{
	sf_cleanup(sf_source_free) struct sf_source *source = NULL;
	sf_cleanup(sf_sink_free) struct sf_sink *sink = NULL;
	sf_cleanup(filters_release) struct filters filters = { 0 };
	const struct sf_manifest *manifest;
	int ret = sf_replay_open(finish->spool, finish->samplers, &source, &manifest, err);

	if (!ret)
		ret = load_filters(finish, manifest, &filters, err);
	if (ret)
		return ret;
	sink = sf_tracedat_create(finish->output, &source->session);
	if (source->session.origin.cut)
		sf_warn(SF_CUT_OFF_NOTE);
	ret = sf_pipeline_run(
		&(struct sf_pipeline_options){
			.source = source,
			.sink = sink,
			.filter = manifest->decoded ?
					  filters.at[manifest->decoded - manifest->layouts.at]
						  .filter :
					  NULL,
			.event_filters = filters.at,
			.nr_event_filters = filters.count,
			.progress = finish->quiet ? NULL : "writing",
		},
		err);
	if ((!ret || ret == -EBADMSG) && !finish->quiet)
		sf_report_summary(&source->session, finish->output->label);
	return ret;
}
