/* SPDX-License-Identifier: LGPL-2.1 */
/* Where functions start and end, by .eh_frame, which stripping leaves. */
#ifndef SF_SYMBOLS_UNWIND_TABLE_H
#define SF_SYMBOLS_UNWIND_TABLE_H

#include <libelf.h>

#include "symbols/ranges.h"

/* Adds a range for each FDE in @data, the section at @address of a file that starts with @ident. */
void sf_unwind_table_read(struct sf_ranges *functions, const unsigned char ident[EI_NIDENT],
			  Elf_Data *data, u64 address);

#endif
