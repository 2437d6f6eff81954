/* SPDX-License-Identifier: LGPL-2.1 */
/* What DWARF says of a file that sf_dso_open() has found. Each part is read when first needed. */
#ifndef SF_SYMBOLS_DEBUG_INFO_H
#define SF_SYMBOLS_DEBUG_INFO_H

#include "symbols/arch.h"
#include "symbols/dso.h"

void sf_debug_info_free(struct sf_debug_info *info);

/* NULL if the file has no source lines. */
struct sf_lines *sf_dso_source(struct sf_dsos *dsos, struct sf_dso *dso);
/* Likewise. It holds as long as @dso. */
Dwarf *sf_dso_dwarf(struct sf_dsos *dsos, struct sf_dso *dso);
/* As sf_lines_describe(), if the file has source lines. */
void sf_dso_lines(struct sf_dsos *dsos, struct sf_dso *dso, u64 address, struct sf_frame *frame);

/* The rule at a link-time address, or sf_no_rule. It holds as long as @dso. */
const struct sf_rule *sf_dso_rule(struct sf_dsos *dsos, struct sf_dso *dso, u64 address,
				  const struct sf_arch *arch);
/* The start of the function at @address by the unwind table, or 0. */
u64 sf_dso_function_start(struct sf_dso *dso, u64 address);

#endif
