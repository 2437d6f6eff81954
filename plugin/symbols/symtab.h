/* SPDX-License-Identifier: LGPL-2.1 */
/* The functions and variables of one ELF file, by link-time address. A zeroed table is empty. */
#ifndef SF_SYMBOLS_SYMTAB_H
#define SF_SYMBOLS_SYMTAB_H

#include "symbols/binary.h"

/* What an address turned out to be. */
struct sf_hit {
	const struct sf_name *name; /* NULL for nothing */
	u64 start;
	const struct sf_name *aliases; /* as in struct sf_frame */
};

struct sf_symbol {
	u64 start;
	u64 end;
	const char *text;	       /* as the file has it */
	const struct sf_name *name;    /* demangled, once it has been asked for */
	const struct sf_name *aliases; /* likewise, with @has_aliases */
	u64 resolver; /* for the stub of an indirect function, the function that picks it */
	u32 order;    /* in the file */
	u8 binding;
	u8 type;    /* STT_* */
	bool sized; /* else it ends at the next symbol, or with its section */
	bool plt;
	bool has_aliases;
};

struct sf_symtab {
	SF_VEC(struct sf_symbol) symbols;
	struct sf_binary *mini; /* the MiniDebugInfo that some come from, or NULL */
};

/*
 * Reads the full table of @debug, else that of @binary, else all that stripping has left. Either
 * file may be NULL, and both must outlive the table.
 */
void sf_symtab_load(struct sf_symtab *table, const struct sf_binary *binary,
		    const struct sf_binary *debug);
void sf_symtab_release(struct sf_symtab *table);

struct sf_hit sf_symtab_find(struct sf_symtab *table, struct sf_session *session, u64 address);
const struct sf_symbol *sf_symtab_at(struct sf_symtab *table, struct sf_session *session,
				     u64 address);
/* The address of the symbol called @text, or 0. */
u64 sf_symtab_address_of(const struct sf_symtab *table, const char *text);

static inline bool sf_is_mangled(const char *text)
{
	return text[0] == '_' && (text[1] == 'Z' || text[1] == 'R');
}

/* Such as camlShop__fill_123. The runtime's own functions start with "caml_". */
static inline bool sf_is_ocaml(const char *text)
{
	return !strncmp(text, "caml", strlen("caml")) && text[4] >= 'A' && text[4] <= 'Z';
}

/* @text as its C++, Rust or OCaml source has it. Any other name stays as it is. */
const struct sf_name *sf_demangle(struct sf_session *session, const char *text);

#endif
