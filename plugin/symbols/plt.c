// SPDX-License-Identifier: LGPL-2.1
#include "symbols/plt.h"

#include "base/cursor.h"

/* A word of the global offset table that a stub may jump through. */
struct slot {
	u64 address;
	const char *text; /* the function that the loader puts there; NULL for an indirect one */
	u64 resolver;	  /* of an indirect function */
};

struct plt {
	struct sf_symtab *table;
	const struct sf_binary *binary;
	SF_VEC(struct slot) slots;
};

/* On these machines, stubs follow a header in the order of their relocations. */
static const struct layout {
	u16 machine;
	u8 header;
	u8 stub;
} layouts[] = {
	{ EM_AARCH64, 32, 16 },
	{ EM_ARM, 20, 12 },
	{ EM_RISCV, 32, 16 },
	{ EM_S390, 32, 32 },
};

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *rela)
{
	GElf_Rel rel;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, rela);
	if (!gelf_getrel(data, index, &rel))
		return false;
	*rela = (GElf_Rela){ .r_offset = rel.r_offset, .r_info = rel.r_info };
	return true;
}

static void read_slots(struct plt *plt, const char *name, bool named_only)
{
	Elf *elf = plt->binary->elf;
	GElf_Shdr header, symbols_header;
	Elf_Data *data = elf_getdata(sf_binary_section(plt->binary, name, &header), NULL), *symbols;
	GElf_Rela rela;

	if (!data || !gelf_getshdr(elf_getscn(elf, header.sh_link), &symbols_header))
		return;
	symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
	for (int i = 0; get_relocation(data, i, &rela); i++) {
		struct slot slot = { .address = rela.r_offset, .resolver = rela.r_addend };
		GElf_Sym symbol;

		if (GELF_R_SYM(rela.r_info) &&
		    gelf_getsym(symbols, GELF_R_SYM(rela.r_info), &symbol))
			slot.text = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		if (slot.text || !named_only)
			*sf_vec_add(&plt->slots) = slot;
	}
}

static void add_stub(struct plt *plt, u64 start, u64 size, const struct slot *slot)
{
	struct sf_symbol stub = {
		.start = start,
		.end = start + size,
		.binding = STB_GLOBAL,
		.sized = true,
		.plt = slot,
		.text = slot ? slot->text : ".plt",
	};

	if (slot && !slot->text) {
		stub.text = "ifunc";
		stub.resolver = slot->resolver;
	}
	*sf_vec_add(&plt->table->symbols) = stub;
}

static int by_address(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* The address that an x86 stub at @start jumps through, or 0. */
static u64 x86_slot_address(const struct plt *plt, struct sf_cursor stub, u64 start, u64 got)
{
	enum {
		ENDBR = 0xf3,
		TO_R11 = 0x41, /* mold's stubs load their index first */
		BND = 0xf2,
		JMP = 0xff,
		ABSOLUTE = 0x25,
		FROM_EBX = 0xa3
	};
	u8 byte = sf_cursor_u8(&stub), form;
	s32 operand;

	if (byte == ENDBR && sf_cursor_bytes(&stub, 3))
		byte = sf_cursor_u8(&stub);
	if (byte == TO_R11 && sf_cursor_bytes(&stub, 5))
		byte = sf_cursor_u8(&stub);
	if (byte == BND)
		byte = sf_cursor_u8(&stub);
	form = sf_cursor_u8(&stub);
	operand = (s32)sf_cursor_u32(&stub);
	if (stub.overrun || byte != JMP || (form != ABSOLUTE && form != FROM_EBX))
		return 0;
	if (plt->binary->header.e_machine == EM_X86_64)
		return start + stub.pos + operand;
	return (u32)(form == FROM_EBX ? got + operand : (u64)operand);
}

/* x86 linkers order stubs as they please, so each is asked where it goes. */
static void add_x86_stubs(struct plt *plt, const char *name, u64 got)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(sf_binary_section(plt->binary, name, &header), NULL);
	struct sf_cursor cur;
	size_t size;

	if (!data || !data->d_buf)
		return;
	size = header.sh_entsize == 8 || (header.sh_entsize != 16 && header.sh_addralign == 8) ? 8 :
												 16;
	cur = sf_cursor_over(data->d_buf, data->d_size, 0, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	while (sf_cursor_left(&cur) >= size) {
		u64 start = header.sh_addr + cur.pos;
		struct slot key = { x86_slot_address(plt, sf_cursor_slice(&cur, size), start,
						     got) };

		add_stub(plt, start, size,
			 bsearch(&key, plt->slots.at, plt->slots.count, sizeof(key), by_address));
	}
}

static void add_x86(struct plt *plt)
{
	GElf_Shdr got;

	read_slots(plt, ".rela.dyn", true);
	read_slots(plt, ".rel.dyn", true);
	if (!plt->slots.at)
		return;
	qsort(plt->slots.at, plt->slots.count, sizeof(*plt->slots.at), by_address);
	if (!sf_binary_section(plt->binary, ".got.plt", &got) &&
	    !sf_binary_section(plt->binary, ".got", &got))
		got.sh_addr = 0;
	add_x86_stubs(plt, ".plt", got.sh_addr);
	add_x86_stubs(plt, ".plt.sec", got.sh_addr);
	add_x86_stubs(plt, ".plt.got", got.sh_addr);
}

static void add_in_order(struct plt *plt, const struct layout *layout)
{
	u64 at = layout->header;
	GElf_Shdr header;

	/* Stubs that carry branch protection are longer. Better no name than a neighbour's. */
	if (!sf_binary_section(plt->binary, ".plt", &header) ||
	    header.sh_size != layout->header + plt->slots.count * layout->stub)
		return;
	add_stub(plt, header.sh_addr, layout->header, NULL);
	sf_vec_for_each(slot, &plt->slots) {
		add_stub(plt, header.sh_addr + at, layout->stub, slot);
		at += layout->stub;
	}
}

void sf_plt_add_symbols(struct sf_symtab *table, const struct sf_binary *binary)
{
	struct plt plt = { .table = table, .binary = binary };
	u16 machine = binary->header.e_machine;

	read_slots(&plt, ".rela.plt", false);
	read_slots(&plt, ".rel.plt", false);
	if (machine == EM_X86_64 || machine == EM_386)
		add_x86(&plt);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].machine == machine)
			add_in_order(&plt, &layouts[i]);
	free(plt.slots.at);
}
