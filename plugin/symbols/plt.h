/* SPDX-License-Identifier: LGPL-2.1 */
/* Names for the stubs of a procedure linkage table, which have no symbols of their own. */
#ifndef SF_SYMBOLS_PLT_H
#define SF_SYMBOLS_PLT_H

#include "symbols/symtab.h"

/* Appends to @table, which must be sorted afterwards. */
void sf_plt_add_symbols(struct sf_symtab *table, const struct sf_binary *binary);

#endif
