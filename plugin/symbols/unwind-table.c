// SPDX-License-Identifier: LGPL-2.1
#include "symbols/unwind-table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"

/* Compilers write no other encoding of an FDE's address. Its byte ends the augmentation data. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
	return strchr(cie->augmentation, 'R') && cie->augmentation_data &&
	       cie->augmentation_data_size &&
	       cie->augmentation_data_size <=
		       (size_t)(cie->initial_instructions_end - cie->augmentation_data) &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

void sf_unwind_table_read(struct sf_ranges *functions, const unsigned char ident[EI_NIDENT],
			  Elf_Data *data, u64 address)
{
	bool swap = (ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	struct sf_map usual = { 0 };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			if (has_usual_encoding(&entry.cie))
				sf_map_add(&usual, at, functions);
		} else if (sf_map_get(&usual, entry.fde.CIE_pointer)) {
			const u8 *bytes = entry.fde.start;
			struct sf_cursor cur =
				sf_cursor_over(bytes, entry.fde.end - bytes, 0, swap);
			u64 start =
				address + (bytes - (u8 *)data->d_buf) + (s32)sf_cursor_u32(&cur);

			sf_ranges_add(functions, start, start + sf_cursor_u32(&cur), NULL);
		}
	}
	sf_map_release(&usual, NULL);
}
