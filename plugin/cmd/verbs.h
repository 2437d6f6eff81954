/* SPDX-License-Identifier: LGPL-2.1 */
/* The verbs, and the entry point of the shared objects that hold them. */
#ifndef SF_CMD_VERBS_H
#define SF_CMD_VERBS_H

#include "base/options.h"

/* argv[0] is the verb. @run returns an exit status, SF_HELP_SHOWN, or an error in @err. */
struct sf_verb {
	const char *name;
	const char *summary;
	int (*run)(int argc, char **argv, struct sf_error *err);
};

extern const struct sf_verb sf_verb_record, sf_verb_script, sf_verb_report, sf_verb_import,
	sf_verb_export, sf_verb_check, sf_verb_list, sf_verb_recover;

/* Runs @verb, prints its error, and returns the exit status. */
int sf_verb_run(const struct sf_verb *verb, int argc, char **argv);

#endif
