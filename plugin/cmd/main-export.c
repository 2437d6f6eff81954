// SPDX-License-Identifier: LGPL-2.1
/* The entry point of export.so. */
#include "cmd/verbs.h"
#include "entry.h"

int sf_main(int argc, char **argv)
{
	return sf_verb_run(&sf_verb_export, argc, argv);
}
