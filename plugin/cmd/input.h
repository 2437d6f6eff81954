/* SPDX-License-Identifier: LGPL-2.1 */
/* The options that all reading verbs share, and opening a file of either format. */
#ifndef SF_CMD_INPUT_H
#define SF_CMD_INPUT_H

#include "cmd/verbs.h"
#include "model/stream.h"

#define SF_DEFAULT_FILE "trace.dat"

struct sf_input {
	const char *path; /* NULL for the default */
	struct sf_filter *filter;
	struct sf_read_options options;
	struct sf_filter *selection; /* these four are as in struct sf_pipeline_options */
	u32 selected_kinds;
	bool joins_cores;
	bool lists_records; /* it also obeys an --itrace without e, as totals must not */
};

/* The functions of the rows below. Each stores into a struct sf_input. */
sf_option_fn sf_input_set_path, sf_input_add_filter, sf_input_set_symfs;

#define SF_INPUT_HELP "a trace.dat or a perf.data (default: " SF_DEFAULT_FILE ")"

/* clang-format off */
/* The row of -i, for a verb that reads one file. */
#define SF_INPUT_PATH_ROW(input, help) \
	{ 'i', "input", "FILE", help, .call = sf_input_set_path, .to = (input) }

/* The last rows of every reading verb. */
#define SF_INPUT_ROWS(input)							\
	{ 0, "filter", "EXPR", "keep only the records that match",		\
	  .call = sf_input_add_filter, .to = (input) },				\
	{ 0, "symfs", "DIR", "find the recorded machine's binaries under DIR",	\
	  .call = sf_input_set_symfs, .to = (input) },				\
	{ 0, "itrace", "=LETTERS", "what to decode from Intel PT data in a perf.data", \
	  .optional = true, .text = &(input)->options.itrace }
/* clang-format on */

/* Opens a trace.dat or a perf.data. Any other file is refused, with what it seems to be. */
int sf_input_open(const struct sf_input *input, struct sf_source **source, struct sf_error *err);

/*
 * Runs @source through the input's filter into @sink. @progress is as in struct
 * sf_pipeline_options.
 */
int sf_input_run(const struct sf_input *input, struct sf_source *source, struct sf_sink *sink,
		 const char *progress, struct sf_error *err);

void sf_input_release(struct sf_input *input);

#endif
