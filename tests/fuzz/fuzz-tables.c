// SPDX-License-Identifier: LGPL-2.1
/* The tables in a binary that no library reads for us: Go's functions, a unit's lines, the ends of
 * FDEs; and a jitdump. */
#include "symbols/go.h"
#include "symbols/jitdump.h"
#include "symbols/line-program.h"
#include "symbols/unwind-table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_jitdump(const u8 *data, size_t size)
{
	static const u32 header[10] = { 0x4A695444, 1, sizeof(header) };
	sf_cleanup(free) u8 *file = sf_alloc(sizeof(header) + size, 1);
	struct sf_jitdump dump = { 0 };

	memcpy(mempcpy(file, header, sizeof(header)), data, size);
	sf_jitdump_parse(&dump, file, sizeof(header) + size / 2);
	sf_jitdump_parse(&dump, file, sizeof(header) + size);
	sf_vec_for_each(function, &dump.functions.all)
		if (strlen(function->value) >= size)
			abort();
	if (sf_jitdump_count(&dump, UINT64_MAX) != dump.functions.all.count)
		abort();
	sf_jitdump_release(&dump);

	dump = (struct sf_jitdump){ 0 };
	sf_jitdump_parse(&dump, data, size);
	sf_jitdump_release(&dump);
}

static void read_unwind_table(const u8 *data, size_t size)
{
	static const u8 ident[EI_NIDENT] = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB };
	struct sf_ranges functions = { 0 };

	sf_unwind_table_read(&functions, ident,
			     &(Elf_Data){ .d_buf = (void *)data, .d_size = size }, 0x1000);
	sf_ranges_release(&functions);
}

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

	read_jitdump(data, size);
	read_unwind_table(data, size);
	return 0;
}
