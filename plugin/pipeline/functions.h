/* SPDX-License-Identifier: LGPL-2.1 */
/* Warns of the functions that filters name and that the recording does not have. */
#ifndef SF_PIPELINE_FUNCTIONS_H
#define SF_PIPELINE_FUNCTIONS_H

#include "filter/filter.h"
#include "model/stream.h"
#include "symbols/seek.h"

/* A zeroed one is empty. It must not move once it has been given a filter. */
struct sf_named_functions {
	struct sf_function_seeker seeker;
	struct sf_source *source;
	SF_VEC(struct sf_named_function *) all;
	struct sf_map by_hash;
	size_t missing;
	size_t names_seen; /* of the session's */
};

/* @filter must outlive @functions, and @source is the same each time. */
void sf_named_functions_add(struct sf_named_functions *functions, struct sf_source *source,
			    const struct sf_bound_filter *filter);
void sf_named_functions_warn(struct sf_named_functions *functions);
void sf_named_functions_release(struct sf_named_functions *functions);

#endif
