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
	bool may_hide_gaps; /* if --itrace lacks e; no result may be drawn from such records */
};

enum {
	SF_OPT_FILTER = 256,
	SF_OPT_SYMFS,
	SF_OPT_ITRACE,
	SF_OPT_VERB, /* the first number free for a verb's own options */
};

/* For a verb's table of long options. Its short options should hold "i:". */
/* clang-format off */
#define SF_INPUT_OPTIONS                                        \
	{ "input", required_argument, NULL, 'i' },              \
	{ "filter", required_argument, NULL, SF_OPT_FILTER },   \
	{ "symfs", required_argument, NULL, SF_OPT_SYMFS },     \
	{ "itrace", optional_argument, NULL, SF_OPT_ITRACE }
/* clang-format on */

/* For the end of a verb's usage text. */
#define SF_INPUT_USAGE                                                         \
	"  --filter EXPR     keep only the records that match\n"               \
	"  --symfs DIR       find the recorded machine's binaries under DIR\n" \
	"  --itrace=LETTERS  what to decode from Intel PT data in a perf.data\n"

/* The default case of a verb's option loop: takes a shared option, or refuses an unknown one. */
int sf_input_option(struct sf_input *input, int opt, char **argv, const struct option *options,
		    struct sf_error *err);

/* Opens a trace.dat or a perf.data. Any other file is refused, with what it seems to be. */
int sf_input_open(const struct sf_input *input, struct sf_source **source, struct sf_error *err);

/* Runs @source through the input's filter into @sink. @progress is as in struct
 * sf_pipeline_options. */
int sf_input_run(const struct sf_input *input, struct sf_source *source, struct sf_sink *sink,
		 const char *progress, struct sf_error *err);

void sf_input_release(struct sf_input *input);

#endif
