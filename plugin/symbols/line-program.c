// SPDX-License-Identifier: LGPL-2.1
#include "symbols/line-program.h"

#include <dwarf.h>

#include "base/search.h"

struct header {
	const u8 *nr_operands; /* of each standard opcode, from 1 */
	u8 insn_length;
	int line_base;
	u8 line_range;
	u8 opcode_base;
};

/* DWARF's state machine, with only the registers that matter here. */
struct state {
	u64 address;
	u32 file;
	u32 line;
	bool discarded;
	struct sf_line_row open; /* the latest row of the sequence; its start is 0 for none */
};

static const struct state at_start = { .file = 1, .line = 1, .discarded = true };

static u64 read_leb(struct sf_cursor *cur, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = sf_cursor_u8(cur);

		value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | ~0ULL << shift << 7 : value;
	}
	return value;
}

/* Leaves @cur on the program. */
static bool read_header(struct sf_cursor *cur, struct header *header)
{
	u32 length = sf_cursor_u32(cur);
	bool wide = length == UINT32_MAX;
	struct sf_cursor rest;
	u16 version;

	*cur = sf_cursor_slice(cur, wide ? sf_cursor_u64(cur) : length);
	version = sf_cursor_u16(cur);
	if (cur->overrun)
		return false;
	sf_cursor_bytes(cur, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	rest = sf_cursor_slice(cur, wide ? sf_cursor_u64(cur) : sf_cursor_u32(cur));
	header->insn_length = sf_cursor_u8(&rest);
	sf_cursor_bytes(&rest,
			version >= 4 ? 2 : 1); /* operations in an instruction, and is_stmt */
	header->line_base = (sf_cursor_u8(&rest) ^ 0x80) - 0x80; /* a signed byte */
	header->line_range = sf_cursor_u8(&rest);
	header->opcode_base = sf_cursor_u8(&rest);
	header->nr_operands = sf_cursor_bytes(&rest, header->opcode_base - 1ULL);
	return header->nr_operands && header->line_range && !rest.overrun;
}

static void add_row(struct state *state, struct sf_line_rows *rows)
{
	state->open.end = state->address;
	if (!state->discarded && state->open.start && state->open.start < state->open.end)
		*sf_vec_add(rows) = state->open;
	state->open = (struct sf_line_row){ state->address, 0, state->file, state->line };
}

static void run_extended(struct sf_cursor operands, struct state *state, struct sf_line_rows *rows)
{
	u8 opcode = sf_cursor_u8(&operands);

	if (opcode == DW_LNE_end_sequence) {
		add_row(state, rows);
		*state = at_start;
	} else if (opcode == DW_LNE_set_address) {
		bool wide = sf_cursor_left(&operands) == sizeof(u64);

		state->address = wide ? sf_cursor_u64(&operands) : sf_cursor_u32(&operands);
		state->discarded = sf_is_discarded(state->address);
	}
}

static void run_standard(struct sf_cursor *cur, u8 opcode, const struct header *header,
			 struct state *state)
{
	switch (opcode) {
	case DW_LNS_advance_pc:
		state->address += read_leb(cur, false) * header->insn_length;
		break;
	case DW_LNS_const_add_pc:
		state->address += (u64)((UINT8_MAX - header->opcode_base) / header->line_range) *
				  header->insn_length;
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += sf_cursor_u16(cur);
		break;
	case DW_LNS_advance_line:
		state->line += read_leb(cur, true);
		break;
	case DW_LNS_set_file:
		state->file = read_leb(cur, false);
		break;
	default:
		for (u8 i = 0; i < header->nr_operands[opcode - 1] && !cur->overrun; i++)
			read_leb(cur, false);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct sf_line_row *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void sf_line_program_run(struct sf_cursor cur, struct sf_line_rows *rows)
{
	struct state state = at_start;
	struct header header;

	if (!read_header(&cur, &header))
		return;
	while (sf_cursor_left(&cur) && !cur.overrun) {
		u8 opcode = sf_cursor_u8(&cur), special = opcode - header.opcode_base;

		if (opcode >= header.opcode_base) {
			state.address += (u64)(special / header.line_range) * header.insn_length;
			state.line += header.line_base + special % header.line_range;
			add_row(&state, rows);
		} else if (opcode == DW_LNS_copy) {
			add_row(&state, rows);
		} else if (opcode) {
			run_standard(&cur, opcode, &header, &state);
		} else {
			run_extended(sf_cursor_slice(&cur, read_leb(&cur, false)), &state, rows);
		}
	}
	if (rows->count)
		qsort(rows->at, rows->count, sizeof(*rows->at), by_start);
}

const struct sf_line_row *sf_line_rows_find(const struct sf_line_rows *rows, u64 address)
{
	size_t after = sf_search_first(i, rows->count, rows->at[i].start > address);

	return after && address < rows->at[after - 1].end ? &rows->at[after - 1] : NULL;
}
