/* SPDX-License-Identifier: LGPL-2.1 */
/* An ELF file, mapped into memory. Its path and its bytes are untrusted. */
#ifndef SF_SYMBOLS_BINARY_H
#define SF_SYMBOLS_BINARY_H

#include <gelf.h>
#include <sys/stat.h>

#include "symbols/machine.h"

struct sf_binary {
	Elf *elf;
	char *path; /* NULL for one made from memory */
	const u8 *bytes;
	size_t size;
	GElf_Ehdr header;
	struct sf_build_id build_id;
	struct stat stat;
	u32 generation;		    /* of its inode; 0 if unknown */
	SF_VEC(GElf_Phdr) segments; /* the loadable ones */
	void *copy;
	void *archive; /* the whole of the file that it is a member of, or NULL */
};

/*
 * These give NULL for anything but an ELF file, which a compressed kernel module is too. Unless
 * @member is 0, the path is an archive's, and the file is the one that has this offset in it.
 */
struct sf_binary *sf_binary_open_member(u64 member, const char *path_fmt, ...) sf_printf_like(2, 3);
#define sf_binary_open(...) sf_binary_open_member(0, __VA_ARGS__)
/* The file in the section .gnu_debugdata, which has the symbols that .dynsym lacks. */
struct sf_binary *sf_binary_mini_debug_info(const struct sf_binary *binary);
struct sf_binary *sf_binary_own_vdso(void);
void sf_binary_free(struct sf_binary *binary);

/* Whether the file is still at its path, and has been written to since it was opened. */
bool sf_binary_was_written(const struct sf_binary *binary);
/* From now on, what has been cut off a mapped file reads as zeros, where it would raise SIGBUS. */
void sf_binaries_survive_truncation(void);

/* The section called @name, unless the file holds none of its bytes; or NULL. */
Elf_Scn *sf_binary_section(const struct sf_binary *binary, const char *name, GElf_Shdr *header);
const char *sf_binary_section_name(const struct sf_binary *binary, const GElf_Shdr *header);

/* The link-time address of a file offset, which may run on into the zero-filled data. */
bool sf_binary_address(const struct sf_binary *binary, u64 offset, u64 *address);

void sf_build_id_set(struct sf_build_id *id, const void *bytes, size_t size);
/* Looks through ELF notes in this machine's byte order. */
void sf_build_id_from_notes(struct sf_build_id *id, const void *notes, size_t size);
bool sf_build_id_equal(const struct sf_build_id *a, const struct sf_build_id *b);

struct sf_build_id_text {
	char hex[2 * SF_BUILD_ID_MAX + 1];
};

struct sf_build_id_text sf_build_id_text(const struct sf_build_id *id);

#endif
