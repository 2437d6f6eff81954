/* SPDX-License-Identifier: LGPL-2.1 */
/* A search through the names of all the functions that a machine has mapped. */
#ifndef SF_SYMBOLS_SEEK_H
#define SF_SYMBOLS_SEEK_H

#include "symbols/machine.h"

struct sf_dso;
struct sf_dsos;

struct sf_function_seeker {
	/* Asked before each file, since reading one is slow. */
	bool (*is_done)(struct sf_function_seeker *seeker);
	void (*offer)(struct sf_function_seeker *seeker, const char *name, size_t len);
};

/*
 * From now on @seeker, unless it is NULL, is shown each file that the machine is about to forget.
 */
void sf_machine_set_seeker(struct sf_machine *machine, struct sf_function_seeker *seeker);
/* Shows it the other files, the kernel, and for up to a second the functions that were inlined. */
void sf_machine_seek(struct sf_machine *machine);

void sf_dso_seek(struct sf_dsos *dsos, struct sf_dso *dso);

#endif
