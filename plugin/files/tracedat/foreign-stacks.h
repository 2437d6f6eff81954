/* SPDX-License-Identifier: LGPL-2.1 */
/* Makes stacks of ftrace's own records kernel_stack and user_stack. */
#ifndef SF_TRACEDAT_FOREIGN_STACKS_H
#define SF_TRACEDAT_FOREIGN_STACKS_H

#include "model/session.h"

/* Ready once @session is set in a zeroed one. */
struct sf_dat_stacks {
	struct sf_session *session;
	struct sf_map modules; /* their names, by the address of a function */
	struct sf_map known;   /* frames, by address */
	SF_VEC(const struct sf_frame *) frames;
};

/* Takes the modules from the text of a KALLSYMS section, which may be NULL. */
void sf_dat_stacks_load(struct sf_dat_stacks *stacks, const char *kallsyms);
/* Gives @record, of one of those two events, a stack that holds until the next call. */
void sf_dat_stacks_add(struct sf_dat_stacks *stacks, struct sf_record *record, bool swap);
void sf_dat_stacks_release(struct sf_dat_stacks *stacks);

#endif
