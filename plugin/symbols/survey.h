/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * What a filter's comparisons of code can come to, at each address of a process or of the kernel.
 */
#ifndef SF_SYMBOLS_SURVEY_H
#define SF_SYMBOLS_SURVEY_H

#include "filter/code.h"
#include "symbols/machine.h"

/* Sorted, as in a table of code-tables.h. */
struct sf_code_ranges {
	struct sf_code_range *at;
	size_t count;
	size_t room;
};

/* Joins neighbours until there are at most @limit. Only what holds for both is left. */
void sf_code_ranges_coarsen(struct sf_code_ranges *ranges, size_t limit);

/* What has been found in one file. A machine can be surveyed for only one set of comparisons. */
struct sf_survey;

void sf_survey_free(struct sf_survey *survey);

/*
 * Each of these replaces @ranges. The first reads files for a moment only. Those that are left rule
 * nothing out, and the next call goes on with them. Returns whether there were none.
 */
bool sf_survey_code(struct sf_machine *machine, u32 pid, const struct sf_code_tests *tests,
		    struct sf_code_ranges *ranges);
void sf_survey_data(struct sf_machine *machine, u32 pid, const struct sf_code_tests *tests,
		    struct sf_code_ranges *ranges);
void sf_survey_kernel(struct sf_machine *machine, const struct sf_code_tests *tests,
		      struct sf_code_ranges *ranges);

#endif
