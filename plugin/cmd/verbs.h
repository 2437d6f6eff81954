/* SPDX-License-Identifier: LGPL-2.1 */
/* The verbs, and the entry point of the shared objects that hold them. */
#ifndef SF_CMD_VERBS_H
#define SF_CMD_VERBS_H

#include <getopt.h>

#include "base/error.h"

/*
 * argv[0] is the verb. Each returns an exit status, or a negative errno with @err filled in.
 * @usage is what --help prints.
 */
struct sf_verb {
	const char *name;
	const char *summary;
	const char *usage;
	int (*run)(int argc, char **argv, struct sf_error *err);
};

extern const struct sf_verb sf_verb_record, sf_verb_script, sf_verb_report, sf_verb_import,
	sf_verb_export, sf_verb_check, sf_verb_list, sf_verb_recover;

/* Runs @verb, prints its error or its usage, and returns the exit status. */
int sf_verb_run(const struct sf_verb *verb, int argc, char **argv);

/* What a verb returns to have its usage printed; sf_verb_bad_option() gives it for -h and --help.
 */
#define SF_SHOW_USAGE (-ECANCELED)

/*
 * For getopt_long()'s '?' and ':', given an option string that starts with ":" or "+:". Names the
 * option and suggests one of @options.
 */
int sf_verb_bad_option(int opt, char **argv, const struct option *options, struct sf_error *err);

#endif
