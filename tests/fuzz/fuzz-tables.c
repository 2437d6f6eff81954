// SPDX-License-Identifier: LGPL-2.1
/* The tables in a binary that no library reads for us: Go's functions, and a unit's lines. */
#include "symbols/go.h"
#include "symbols/line-program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sf_symtab table = { 0 };
	struct sf_line_rows rows = { 0 };

	sf_go_add_symbols(&table, data, size, 0x1000);
	sf_vec_for_each(symbol, &table.symbols)
		if (strlen(symbol->text) >= size)
			abort();
	sf_symtab_release(&table);

	sf_line_program_run(sf_cursor_over(data, size, 0, false), &rows);
	sf_vec_for_each(row, &rows)
		if (row->start >= row->end || !sf_line_rows_find(&rows, row->start))
			abort();
	free(rows.at);
	return 0;
}
