/* SPDX-License-Identifier: LGPL-2.1 */
/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#ifndef SF_SYMBOLS_GO_H
#define SF_SYMBOLS_GO_H

#include "symbols/symtab.h"

/*
 * Adds the functions in the bytes of .gopclntab, of Go 1.18 or later, which must outlive @table.
 * @text is where the code starts, in case the table leaves that to the loader.
 */
void sf_go_add_symbols(struct sf_symtab *table, const void *bytes, size_t size, u64 text);

#endif
