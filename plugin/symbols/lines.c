// SPDX-License-Identifier: LGPL-2.1
#include "symbols/lines.h"

#include <dwarf.h>

#include "base/location.h"
#include "symbols/line-program.h"
#include "symbols/ranges.h"
#include "symbols/symtab.h"

/* Of DWARF entries within each other. Heavily inlined Rust reaches about 200. */
#define MAX_NESTING 1024

/* One place where a function was inlined. */
struct call {
	Dwarf_Die die;
	const struct call *outer; /* the inlined call that it lies in, or NULL */
	struct call *previous;	  /* in its unit's list, which owns them */
};

/* One source file's code. Its calls are indexed when an address first falls in it. */
struct unit {
	Dwarf_Die die;
	bool indexed;
	bool has_rows;
	u64 discarded_end; /* up to here, libdw may give a line of discarded code */
	struct sf_line_rows live_rows;
	struct call *last_call;
	struct sf_ranges calls;	    /* inner ones are added later, and so win */
	struct sf_ranges functions; /* each has the line where it is defined for its value */
};

/* The answer for one address. */
struct place {
	const struct sf_name *file;
	u32 line;
	u32 first_line;
	u32 nr_inlines;
	struct sf_inline inlines[];
};

struct sf_lines {
	struct sf_session *session;
	const struct sf_binary *file;
	SF_VEC(struct unit *) units;
	struct sf_ranges unit_ranges;
	struct sf_map places;
};

/* Leaves out the discarded ones, and returns how far they reach. DWARF 4 does not keep that. */
static u64 add_ranges(struct sf_ranges *ranges, Dwarf_Die *die, const void *value)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;
	u64 reach = 0;

	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0) {
		if (sf_is_discarded(start))
			reach = start < end ? sf_max(reach, end) : UINT64_MAX;
		else
			sf_ranges_add(ranges, start, end, value);
	}
	return reach;
}

/* Each unit is asked for its ranges, because clang writes no .debug_aranges. */
struct sf_lines *sf_lines_new(Dwarf *dwarf, const struct sf_binary *file,
			      struct sf_session *session)
{
	struct sf_lines *lines = sf_new(struct sf_lines);
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;

	lines->session = session;
	lines->file = file;
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL)) {
		struct unit *unit;

		if (!die.addr)
			continue;
		unit = *sf_vec_add(&lines->units) = sf_new(struct unit);
		unit->die = die;
		unit->discarded_end = add_ranges(&lines->unit_ranges, &die, unit);
	}
	return lines;
}

static void free_unit(struct unit *unit)
{
	while (unit->last_call) {
		struct call *call = unit->last_call;

		unit->last_call = call->previous;
		free(call);
	}
	sf_ranges_release(&unit->calls);
	sf_ranges_release(&unit->functions);
	free(unit->live_rows.at);
	free(unit);
}

void sf_lines_free(struct sf_lines *lines)
{
	if (!lines)
		return;
	sf_vec_for_each(unit, &lines->units)
		free_unit(*unit);
	free(lines->units.at);
	sf_ranges_release(&lines->unit_ranges);
	sf_map_release(&lines->places, free);
	free(lines);
}

static const struct call *add_call(struct unit *unit, Dwarf_Die *die, const struct call *outer)
{
	struct call *call = sf_new(struct call);

	*call = (struct call){ *die, outer, unit->last_call };
	unit->last_call = call;
	add_ranges(&unit->calls, die, call);
	return call;
}

/* The calls that were inlined in it may have addresses that count from 0, and look live. */
static bool is_discarded_function(Dwarf_Die *die)
{
	Dwarf_Addr start;

	return dwarf_tag(die) == DW_TAG_subprogram && !dwarf_lowpc(die, &start) &&
	       sf_is_discarded(start);
}

static u32 first_line_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_line, &attribute), &line))
		return 0;
	return line;
}

static void index_calls(struct unit *unit, Dwarf_Die *parent, const struct call *outer, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (is_discarded_function(&die))
			continue;
		if (tag == DW_TAG_subprogram &&
		    (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			add_ranges(&unit->functions, &die, (void *)(uintptr_t)first_line_of(&die));
		if (tag == DW_TAG_inlined_subroutine)
			index_calls(unit, &die, add_call(unit, &die, outer), depth + 1);
		else
			index_calls(unit, &die, tag == DW_TAG_subprogram ? NULL : outer, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned int name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

static const struct sf_name *file_name(struct sf_lines *lines, struct unit *unit, const char *path)
{
	const char *directory = text_of(&unit->die, DW_AT_comp_dir);
	sf_cleanup(free) char *whole = NULL;

	if (!path)
		return NULL;
	if (*path != '/' && directory && *directory == '/')
		whole = sf_format("%s/%s", directory, path);
	return sf_session_str(lines->session, whole ? whole : path);
}

static const struct sf_name *numbered_file(struct sf_lines *lines, struct unit *unit, u64 number)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(&unit->die, &files, NULL))
		return NULL;
	return file_name(lines, unit, dwarf_filesrc(files, number, NULL, NULL));
}

static const struct sf_name *function_name(struct sf_lines *lines, Dwarf_Die *die)
{
	const char *mangled = text_of(die, DW_AT_linkage_name), *plain = text_of(die, DW_AT_name);

	if (!mangled)
		mangled = text_of(die, DW_AT_MIPS_linkage_name);
	if (mangled && sf_is_mangled(mangled))
		return sf_demangle(lines->session, mangled);
	return sf_session_str(lines->session, plain ? plain : "[unknown]");
}

/* Notes that the place so far is in the inlined function, and moves it out to the call. */
static void step_out(struct sf_lines *lines, struct unit *unit, Dwarf_Die die, struct place *place)
{
	Dwarf_Word number;

	place->inlines[place->nr_inlines++] =
		(struct sf_inline){ function_name(lines, &die), place->file, place->line,
				    first_line_of(&die) };
	place->line = number_of(&die, DW_AT_call_line, &number) ? number : 0;
	place->file = number_of(&die, DW_AT_call_file, &number) ?
			      numbered_file(lines, unit, number) :
			      NULL;
}

/*
 * The root of a unit's entries, which with split DWARF is in a .dwo file. libdw opens that by the
 * name that the unit gives, so it is asked only if no stranger can have chosen the name or the
 * file.
 */
static Dwarf_Die entries_of(struct sf_lines *lines, struct unit *unit)
{
	const char *name =
		text_of(&unit->die, DW_AT_dwo_name) ?: text_of(&unit->die, DW_AT_GNU_dwo_name);
	const struct sf_name *path = file_name(lines, unit, name);
	Dwarf_Die split = { 0 };
	struct stat st;

	if (path && *path->text == '/' && sf_uid_is_trusted(lines->file->stat.st_uid) &&
	    !lstat(path->text, &st) && S_ISREG(st.st_mode) && sf_uid_is_trusted(st.st_uid))
		dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	return split.addr ? split : unit->die;
}

/* libdw has unpacked the section by now. */
static void read_live_rows(const struct sf_lines *lines, struct unit *unit)
{
	bool big_endian = lines->file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	GElf_Shdr header;
	Elf_Scn *section = sf_binary_section(lines->file, ".debug_line", &header) ?:
				   sf_binary_section(lines->file, ".zdebug_line", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	Dwarf_Word offset;

	if (data && number_of(&unit->die, DW_AT_stmt_list, &offset) && offset < data->d_size)
		sf_line_program_run(
			sf_cursor_over((u8 *)data->d_buf + offset, data->d_size - offset, 0,
				       big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)),
			&unit->live_rows);
}

static void find_line(struct sf_lines *lines, struct unit *unit, u64 address, struct place *place)
{
	const struct sf_line_row *live;
	Dwarf_Line *row;
	int line;

	if (address > unit->discarded_end) {
		row = dwarf_getsrc_die(&unit->die, address);
		place->line = row && !dwarf_lineno(row, &line) ? sf_max(line, 0) : 0;
		/* Line 0 is code that the compiler made up. */
		place->file =
			place->line ? file_name(lines, unit, dwarf_linesrc(row, NULL, NULL)) : NULL;
		return;
	}
	if (!unit->has_rows)
		read_live_rows(lines, unit);
	unit->has_rows = true;
	live = sf_line_rows_find(&unit->live_rows, address);
	place->line = live ? live->line : 0;
	place->file = place->line ? numbered_file(lines, unit, live->file) : NULL;
}

static struct place *look_up(struct sf_lines *lines, struct unit *unit, u64 address)
{
	const struct sf_range *range;
	const struct call *innermost;
	struct place *place;
	size_t depth = 0;

	if (!unit->indexed) {
		Dwarf_Die root = entries_of(lines, unit);

		index_calls(unit, &root, NULL, 0);
	}
	unit->indexed = true;
	range = sf_ranges_find(&unit->calls, address);
	innermost = range ? range->value : NULL;
	for (const struct call *call = innermost; call; call = call->outer)
		depth++;
	place = sf_alloc(1, sizeof(*place) + depth * sizeof(*place->inlines));
	range = sf_ranges_find(&unit->functions, address);
	place->first_line = range ? (uintptr_t)range->value : 0;
	find_line(lines, unit, address, place);
	for (const struct call *call = innermost; call; call = call->outer)
		step_out(lines, unit, call->die, place);
	return place;
}

void sf_lines_describe(struct sf_lines *lines, u64 address, struct sf_frame *frame)
{
	struct place *place = sf_map_get(&lines->places, address);

	if (!place) {
		const struct sf_range *unit = sf_ranges_find(&lines->unit_ranges, address);

		if (!unit)
			return;
		place = look_up(lines, (struct unit *)unit->value, address);
		sf_map_add(&lines->places, address, place);
	}
	frame->file = place->file;
	frame->line = place->line;
	frame->first_line = place->first_line;
	frame->nr_inlines = place->nr_inlines;
	frame->inlines = place->inlines;
}

static void visit_inlines(struct sf_lines *lines, Dwarf_Die *parent, u64 outer, int depth,
			  struct sf_inline_visitor *visitor)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
		u64 bits =
			outer | (is_call ? visitor->judge(visitor, function_name(lines, &die)) : 0);
		Dwarf_Addr base, start, end;
		ptrdiff_t at = 0;

		while (is_call && bits && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0)
			if (!sf_is_discarded(start) && start < end)
				visitor->mark(visitor, start, end, bits);
		visit_inlines(lines, &die, bits, depth + 1, visitor);
	} while (!dwarf_siblingof(&die, &die));
}

bool sf_lines_visit_inlines(struct sf_lines *lines, size_t *next, u64 deadline,
			    struct sf_inline_visitor *visitor)
{
	while (*next < lines->units.count && sf_now() < deadline) {
		Dwarf_Die root = entries_of(lines, lines->units.at[(*next)++]);

		visit_inlines(lines, &root, 0, 0, visitor);
	}
	return *next == lines->units.count;
}
