// SPDX-License-Identifier: LGPL-2.1
#include "symbols/symtab.h"

#include "base/out.h"
#include "base/search.h"
#include "symbols/go.h"
#include "symbols/plt.h"

/* How many smaller symbols within a function are looked past to find the function. */
#define MAX_NESTED 16
/* A linker that folds identical code can give one function thousands of names. */
#define MAX_ALIASES 32

struct section {
	u64 start;
	u64 end;     /* 0 if it is not loaded */
	bool labels; /* its symbols count even without a type, as assembly often leaves them */
};

static struct section *read_sections(const struct sf_binary *binary, size_t *count)
{
	struct section *sections;

	if (elf_getshdrnum(binary->elf, count))
		*count = 0;
	sections = sf_alloc(*count, sizeof(*sections));
	for (size_t i = 1; i < *count; i++) {
		const char *name;
		GElf_Shdr header;

		if (!gelf_getshdr(elf_getscn(binary->elf, i), &header) ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		name = sf_binary_section_name(binary, &header);
		/* Each section of a module starts at 0, and its mapping starts with .text. */
		if (binary->header.e_type == ET_REL && strcmp(name, ".text") != 0)
			continue;
		sections[i].start = header.sh_addr;
		sections[i].end = header.sh_addr + header.sh_size;
		sections[i].labels = strstr(name, "text") || strstr(name, "data");
	}
	return sections;
}

static bool is_wanted(const GElf_Sym *symbol, const char *text, const struct section *section)
{
	int visibility = GELF_ST_VISIBILITY(symbol->st_other);

	if (!text || !*text || !section->end)
		return false;
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
	case STT_OBJECT:
		return true;
	case STT_NOTYPE:
		/* Arm and RISC-V mark runs of code and data with $x, $d and the like. */
		return section->labels && text[0] != '$' && visibility != STV_HIDDEN &&
		       visibility != STV_INTERNAL;
	default:
		return false;
	}
}

static bool read_table(struct sf_symtab *table, const struct sf_binary *binary, const char *name)
{
	sf_cleanup(free) struct section *sections = NULL;
	GElf_Shdr header;
	Elf_Scn *section = binary ? sf_binary_section(binary, name, &header) : NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	size_t nr_sections;
	GElf_Sym raw;

	if (!section || !data)
		return false;
	sections = read_sections(binary, &nr_sections);
	for (int i = 0; gelf_getsym(data, i, &raw); i++) {
		const char *text = elf_strptr(binary->elf, header.sh_link, raw.st_name);

		if (raw.st_shndx >= sf_min(nr_sections, SHN_LORESERVE) ||
		    !is_wanted(&raw, text, &sections[raw.st_shndx]))
			continue;
		/* The lowest bit says that a function is Thumb code. */
		if (binary->header.e_machine == EM_ARM && GELF_ST_TYPE(raw.st_info) == STT_FUNC)
			raw.st_value &= ~1ULL;
		*sf_vec_add(&table->symbols) = (struct sf_symbol){
			.start = raw.st_value,
			.end = raw.st_size ? raw.st_value + raw.st_size :
					     sections[raw.st_shndx].end,
			.text = text,
			.order = i,
			.binding = GELF_ST_BIND(raw.st_info),
			.type = GELF_ST_TYPE(raw.st_info),
			.sized = raw.st_size,
		};
	}
	return table->symbols.count;
}

static int by_address(const void *left, const void *right)
{
	const struct sf_symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static void sort(struct sf_symtab *table)
{
	struct sf_symbol *symbols = table->symbols.at;

	if (!symbols)
		return;
	qsort(symbols, table->symbols.count, sizeof(*symbols), by_address);
	for (size_t i = 0; i + 1 < table->symbols.count; i++)
		if (!symbols[i].sized)
			symbols[i].end = sf_min(symbols[i].end, symbols[i + 1].start);
}

static void read_stripped(struct sf_symtab *table, const struct sf_binary *binary)
{
	GElf_Shdr header, text;
	Elf_Scn *section = sf_binary_section(binary, ".gopclntab", &header) ?:
				   sf_binary_section(binary, ".data.rel.ro.gopclntab", &header);
	Elf_Data *go = elf_getdata(section, NULL);

	read_table(table, binary, ".dynsym");
	table->mini = sf_binary_mini_debug_info(binary);
	read_table(table, table->mini, ".symtab");
	if (go && sf_binary_section(binary, ".text", &text))
		sf_go_add_symbols(table, go->d_buf, go->d_size, text.sh_addr);
}

void sf_symtab_load(struct sf_symtab *table, const struct sf_binary *binary,
		    const struct sf_binary *debug)
{
	if (!read_table(table, debug, ".symtab") && !read_table(table, binary, ".symtab") && binary)
		read_stripped(table, binary);
	if (binary)
		sf_plt_add_symbols(table, binary);
	sort(table);
}

void sf_symtab_release(struct sf_symtab *table)
{
	free(table->symbols.at);
	sf_binary_free(table->mini);
}

static const struct sf_name *name_of(struct sf_symbol *symbol, struct sf_session *session)
{
	if (symbol->name)
		return symbol->name;
	symbol->name = sf_demangle(session, symbol->text);
	if (symbol->plt) {
		sf_cleanup(free) char *text = sf_format("%s@plt", symbol->name->text);

		symbol->name = sf_session_str(session, text);
	}
	return symbol->name;
}

static int strength(const struct sf_symbol *symbol)
{
	return (symbol->binding == STB_GLOBAL) - (symbol->binding == STB_WEAK);
}

/* Ranks two names for one address in perf's order, so that both tools show the same one. */
static bool is_better_alias(struct sf_symbol *a, struct sf_symbol *b, struct sf_session *session)
{
	const struct sf_name *name_a, *name_b;
	size_t marks_a, marks_b;

	if (strength(a) != strength(b))
		return strength(a) > strength(b);
	name_a = name_of(a, session);
	name_b = name_of(b, session);
	marks_a = strspn(name_a->text, "_");
	marks_b = strspn(name_b->text, "_");
	if (marks_a != marks_b)
		return marks_a < marks_b;
	return name_a->len != name_b->len ? name_a->len > name_b->len : a->order < b->order;
}

static struct sf_symbol *find(struct sf_symtab *table, struct sf_session *session, u64 address)
{
	size_t after =
		sf_search_first(i, table->symbols.count, table->symbols.at[i].start > address);
	struct sf_symbol *best = NULL;
	size_t misses = 0;

	for (size_t i = after; i-- && misses < MAX_NESTED;) {
		struct sf_symbol *symbol = &table->symbols.at[i];

		if (best && symbol->start != best->start)
			break;
		if (address >= symbol->end)
			misses++;
		else if (!best || is_better_alias(symbol, best, session))
			best = symbol;
	}
	return best;
}

static void find_aliases(struct sf_symtab *table, struct sf_session *session,
			 struct sf_symbol *symbol)
{
	struct sf_symbol *other = symbol, *end = table->symbols.at + table->symbols.count;
	struct sf_out lines = { .fd = SF_OUT_MEMORY };

	while (other > table->symbols.at && other[-1].start == symbol->start)
		other--;
	for (size_t count = 0; other < end && other->start == symbol->start && count < MAX_ALIASES;
	     other++) {
		if (other->end != symbol->end ||
		    name_of(other, session) == name_of(symbol, session))
			continue;
		sf_out_printf(&lines, "%s%s", count++ ? "\n" : "", other->name->text);
	}
	if (sf_is_ocaml(symbol->text))
		sf_out_printf(&lines, "%s%s", lines.len ? "\n" : "", symbol->text);
	symbol->aliases = lines.len ? sf_session_name(session, lines.data, lines.len) : NULL;
	symbol->has_aliases = true;
	sf_out_release(&lines);
}

struct sf_hit sf_symtab_find(struct sf_symtab *table, struct sf_session *session, u64 address)
{
	struct sf_symbol *symbol = find(table, session, address);

	if (!symbol)
		return (struct sf_hit){ 0 };
	if (symbol->resolver && !symbol->name) {
		const struct sf_symbol *resolver = find(table, session, symbol->resolver);

		if (resolver)
			symbol->text = resolver->text;
	}
	if (!symbol->has_aliases)
		find_aliases(table, session, symbol);
	return (struct sf_hit){ name_of(symbol, session), symbol->start, symbol->aliases };
}

const struct sf_symbol *sf_symtab_at(struct sf_symtab *table, struct sf_session *session,
				     u64 address)
{
	return find(table, session, address);
}

u64 sf_symtab_address_of(const struct sf_symtab *table, const char *text)
{
	for (size_t i = 0; i < table->symbols.count; i++)
		if (!strcmp(table->symbols.at[i].text, text))
			return table->symbols.at[i].start;
	return 0;
}
