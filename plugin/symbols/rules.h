/* SPDX-License-Identifier: LGPL-2.1 */
/* Which rule leads from an address to its caller, where a file's tables may not say. */
#ifndef SF_SYMBOLS_RULES_H
#define SF_SYMBOLS_RULES_H

#include "symbols/arch.h"
#include "symbols/dso.h"
#include "symbols/tasks.h"

/* The function has set no frame pointer, so the rule at its entry may still hold. */
extern const struct sf_rule sf_maybe_frameless;

/* The rule for @frame in @process, or sf_no_rule. NULL if the process has no code there. */
const struct sf_rule *sf_rule_find(struct sf_dsos *dsos, const struct sf_process *process,
				   const struct sf_arch *arch, const struct sf_frame *frame,
				   bool after_call);

/* Whether @frame is in main(), or in code that runs only at the start of a program or a thread. */
bool sf_frame_is_at_start(const struct sf_frame *frame);

#endif
