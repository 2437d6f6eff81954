// SPDX-License-Identifier: LGPL-2.1
/*
 * USDT probes, from the notes that sys/sdt.h leaves in a file. libbpf's own support cannot list
 * them, and before Linux 5.15 cannot follow new processes.
 */
#include <ctype.h>

#include "base/cursor.h"
#include "probe/internal.h"
#include "stack-copy.h"

#define NOTE_TYPE 3

struct note {
	u64 address;
	u64 semaphore;
	const char *provider;
	const char *name;
	const char *args;
};

/* Reads the note at *@offset or the next one. False at the end. */
static bool next_note(const struct sf_image *image, size_t *offset, struct note *note)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_getdata(sf_binary_section(image->binary, ".note.stapsdt", &header), NULL);
	size_t name, body;
	GElf_Nhdr head;

	while (data && (*offset = gelf_getnote(data, *offset, &head, &name, &body))) {
		struct sf_cursor cur =
			sf_cursor_over((const u8 *)data->d_buf + body, head.n_descsz, 0, false);
		u64 moved;

		note->address = sf_cursor_u64(&cur);
		/* Prelinking moves the file without changing its notes. */
		moved = sf_cursor_u64(&cur);
		moved = sf_binary_section(image->binary, ".stapsdt.base", &header) ?
				header.sh_addr - moved :
				0;
		note->address += moved;
		note->semaphore = sf_cursor_u64(&cur);
		note->semaphore += note->semaphore ? moved : 0;
		note->provider = sf_cursor_string(&cur);
		note->name = sf_cursor_string(&cur);
		note->args = sf_cursor_string(&cur);
		/* The linker leaves the notes of code that it has discarded. */
		if (head.n_type == NOTE_TYPE && !cur.overrun &&
		    sf_image_offset(image, note->address, PF_X))
			return true;
	}
	return false;
}

/* Each of these moves *@text past what it has read. */
static int read_register(const char **text)
{
	const char *name = *text + (**text == '%');

	for (*text = name; isalnum((u8) * *text);)
		++*text;
	return sf_register_offset(name, *text - name);
}

static s64 read_number(const char **text)
{
	return **text == '-' ? strtoll(*text, (char **)text, 0) :
			       (s64)strtoull(*text, (char **)text, 0);
}

/* "8", "name", "8+name" or "name-8". A variable's address is taken from that of the probe. */
static bool read_displacement(const struct sf_image *image, const struct note *note,
			      const char **text, struct sf_fetch *fetch, bool *has_symbol)
{
	while (**text && **text != '(') {
		size_t len = strcspn(*text += **text == '+', "+-(");
		sf_cleanup(free) char *name = sf_strndup(*text, len);

		if (isdigit((u8)(*text)[**text == '-'])) {
			fetch->offset += read_number(text);
			continue;
		}
		if (!len || !sf_symtab_address_of(image->symtab, name))
			return false;
		fetch->offset += (s64)(sf_symtab_address_of(image->symtab, name) - note->address);
		*has_symbol = true;
		*text += len;
	}
	return **text;
}

/* "-8(%rbp)", "name(%rip)" or "(%rax,%rdx,4)". */
static bool read_x86_memory(const struct sf_image *image, const struct note *note, const char *text,
			    struct sf_fetch *fetch)
{
	bool has_symbol = false;
	int base, index = 0;

	if (!read_displacement(image, note, &text, fetch, &has_symbol))
		return false;
	text++;
	base = read_register(&text);
	if (*text == ',') {
		text++;
		index = read_register(&text);
		fetch->scale = *text == ',' ? strtoul(text + 1, NULL, 10) : 1;
	}
	fetch->base = base;
	fetch->index = index;
	return base >= 0 && index >= 0 && has_symbol == (base == SF_X86_IP * sizeof(u64));
}

/* "[sp, 16]" or "[x0]". */
static bool read_arm64_memory(const char *text, struct sf_fetch *fetch)
{
	int base = (text++, read_register(&text));

	text += strspn(text, ", #");
	fetch->offset = read_number(&text);
	fetch->base = base;
	return base >= 0 && *text == ']';
}

/* "SIZE@OPERAND", where a negative size means a signed value. */
static struct sf_fetch read_arg(const struct sf_image *image, const struct note *note,
				const char *text)
{
	s64 size = read_number(&text);
	struct sf_fetch fetch = { .size = (u8)llabs(size),
				  .is_signed = size < 0,
				  .from = SF_FETCH_MEMORY };
	bool known =
		*text == '@' && fetch.size <= sizeof(u64) && __builtin_popcount(fetch.size) == 1;
	int base;

	text += known;
	if (!known)
		return (struct sf_fetch){ 0 };
	if (*text == '[') {
		known = read_arm64_memory(text, &fetch);
	} else if (strchr(text, '(')) {
		known = read_x86_memory(image, note, text, &fetch);
	} else if (*text == '%' || isalpha((u8)*text)) {
		base = read_register(&text);
		fetch.from = SF_FETCH_CONTEXT;
		fetch.base = base;
		known = base >= 0 && !*text;
	} else {
		text += *text == '$';
		fetch.from = SF_FETCH_CONSTANT;
		fetch.offset = read_number(&text);
		known = !*text;
	}
	return known ? fetch : (struct sf_fetch){ 0 };
}

/* Returns how many there are, which may be more than @config takes. */
static size_t read_args(const struct sf_image *image, const struct note *note,
			struct sf_probe_config *config)
{
	size_t count = 0;

	for (const char *at = note->args; *(at += strspn(at, " ")); count++) {
		size_t len = strcspn(at, " [");
		sf_cleanup(free) char *text = NULL;

		if (at[len] == '[')
			len += strcspn(at + len, "]") + !!strchr(at + len, ']');
		text = sf_strndup(at, len);
		if (count < SF_MAX_ARGS)
			config->args[count] = read_arg(image, note, text);
		at += len;
	}
	return count;
}

void sf_usdts_list(struct sf_catalog *catalog, struct sf_image *image, const char *prefix)
{
	struct sf_probe_config ignored;
	struct note note;

	for (size_t offset = 0; next_note(image, &offset, &note);) {
		size_t count = read_args(image, &note, &ignored);
		sf_cleanup(free) char *args =
			sf_format("%zu argument%s", count, count == 1 ? "" : "s");

		sf_catalog_add(catalog, sf_format("%s%s:%s", prefix, note.provider, note.name),
			       "usdt", args);
	}
}

static int fail_unknown(struct sf_image *image, const char *name, struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog all = { 0 };
	const char *nearest;
	struct note note;

	for (size_t offset = 0; next_note(image, &offset, &note);)
		sf_catalog_add(&all,
			       strchr(name, ':') ? sf_format("%s:%s", note.provider, note.name) :
						   sf_strdup(note.name),
			       "", NULL);
	nearest = sf_catalog_nearest(&all, name);
	if (!all.count)
		return sf_fail_usage(
			err, "%s has no USDT probes; probe one of its functions with uprobe:",
			image->path);
	if (nearest)
		return sf_fail_usage(err, "%s has no USDT probe '%s'; did you mean %s?",
				     image->path, name, nearest);
	return sf_fail_usage(
		err,
		"%s has no USDT probe '%s'; 'trace-cmd sample-filter list probes %s' shows them",
		image->path, name, image->typed);
}

static bool is_called(const struct note *note, const char *name)
{
	const char *rest = sf_after(name, note->provider);

	return !strcmp(rest && *rest == ':' ? rest + 1 : name, note->name);
}

int sf_usdt_probes(struct sf_probes *probes, struct sf_image *image, const char *name,
		   struct sf_error *err)
{
	const char *provider = NULL;
	struct note note;

	for (size_t offset = 0; next_note(image, &offset, &note);) {
		struct sf_probe *probe;

		if (!is_called(&note, name))
			continue;
		if (provider && strcmp(provider, note.provider) != 0)
			return sf_fail_usage(
				err, "both %s and %s have a probe %s; put the provider before it",
				provider, note.provider, name);
		provider = note.provider;
		probe = sf_image_probe(image, probes, note.address);
		probe->semaphore =
			note.semaphore ? sf_image_offset(image, note.semaphore, PF_W) : 0;
		if (note.semaphore && !probe->semaphore)
			return sf_fail(
				err, -EOPNOTSUPP,
				"the semaphore of %s is not in the file, where the kernel could raise it; probe its function with uprobe:",
				name);
		read_args(image, &note, &probe->config);
	}
	return provider ? 0 : fail_unknown(image, name, err);
}
