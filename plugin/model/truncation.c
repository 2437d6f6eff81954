// SPDX-License-Identifier: LGPL-2.1
#include "model/truncation.h"

static const struct {
	const char *name;
	const char *cause;
	const char *remedy;
} truncations[SF_TRUNCATIONS] = {
	[SF_TRUNCATED_UNKNOWN] = { "unknown", "have no recorded cause", "record again with -g" },
	[SF_TRUNCATED_COPY] = { "copy", "were larger than their copy",
				"build with frame pointers, or use --call-graph dwarf,65528" },
	[SF_TRUNCATED_FRAME_POINTER] = { "frame-pointer", "met code without frame pointers",
					 "record with -g and its default ring, which needs none" },
	[SF_TRUNCATED_MAX_STACK] = { "max-stack", "had more frames than the kernel walks",
				     "raise the sysctl kernel.perf_event_max_stack" },
	[SF_TRUNCATED_UNWIND_TABLE] = { "unwind-table",
					"met code with neither unwind tables nor frame pointers",
					"install its debug file, or have its compiler or runtime keep frame pointers" },
	[SF_TRUNCATED_UNREADABLE] = { "unreadable",
				      "could not be read, as in an exec, an exit or a fault on the stack",
				      "nothing can change that" },
	[SF_TRUNCATED_MAPPING] = { "mapping", "led to an address in no known mapping",
				   "if task or mapping records were lost, raise -m" },
	[SF_TRUNCATED_OTHER_STACK] = { "other-stack",
				       "went on in another stack, as after sigaltstack()",
				       "with frame pointers, --call-graph fp follows them there" },
};

const char *sf_truncation_name(enum sf_truncation truncation)
{
	return truncations[truncation].name;
}

u64 sf_counts_truncated(const struct sf_counts *counts)
{
	u64 sum = 0;

	for (size_t i = SF_WHOLE + 1; i < SF_TRUNCATIONS; i++)
		sum += counts->stacks[i];
	return sum;
}

u64 sf_truncations_explain(const u64 counts[SF_TRUNCATIONS], const char **cause,
			   const char **remedy)
{
	u64 most = 0;

	for (size_t i = SF_WHOLE + 1; i < SF_TRUNCATIONS; i++) {
		if (counts[i] <= most)
			continue;
		most = counts[i];
		*cause = truncations[i].cause;
		*remedy = truncations[i].remedy;
	}
	return most;
}

char *sf_counts_truncation_text(const struct sf_counts *counts)
{
	const char *cause = NULL, *remedy = NULL;
	u64 most = sf_truncations_explain(counts->stacks, &cause, &remedy);
	u64 truncated = sf_counts_truncated(counts);

	if (!most)
		return NULL;
	return sf_format("truncated: %llu of the stacks (%.2f%%); %llu of them %s; %s", truncated,
			 100.0 * (double)truncated / (double)(truncated + counts->stacks[SF_WHOLE]),
			 most, cause, remedy);
}
