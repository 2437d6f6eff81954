/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A unit's lines without those of code that the linker discarded. Such code is moved to address 0,
 * from where it may reach over live code, and libdw sorts the rows of both into one table.
 */
#ifndef SF_SYMBOLS_LINE_PROGRAM_H
#define SF_SYMBOLS_LINE_PROGRAM_H

#include "base/cursor.h"

struct sf_line_row {
	u64 start;
	u64 end;
	u32 file; /* its number in the unit's table */
	u32 line;
};

struct sf_line_rows {
	struct sf_line_row *at;
	size_t count;
	size_t room;
};

/* The linker gives discarded code the address 0 or 1. */
static inline bool sf_is_discarded(u64 start)
{
	return start <= 1;
}

/* Fills the empty @rows from the unit's part of .debug_line, as far as that is sound. */
void sf_line_program_run(struct sf_cursor cur, struct sf_line_rows *rows);
/* The row that holds @address, or NULL. */
const struct sf_line_row *sf_line_rows_find(const struct sf_line_rows *rows, u64 address);

#endif
