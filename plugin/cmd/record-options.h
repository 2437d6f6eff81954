/* SPDX-License-Identifier: LGPL-2.1 */
/* The command line of record. */
#ifndef SF_CMD_RECORD_OPTIONS_H
#define SF_CMD_RECORD_OPTIONS_H

#include "record/plan/options.h"

/*
 * Also looks up the cgroups and the symbols that the options name. Release @options after a failure
 * too. Returns SF_HELP_SHOWN after --help.
 */
int sf_record_options_parse(struct sf_record_options *options, int argc, char **argv,
			    struct sf_error *err);
void sf_record_options_release(struct sf_record_options *options);

#endif
