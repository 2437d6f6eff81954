/* SPDX-License-Identifier: LGPL-2.1 */
/* The recorded kernel, its modules and its BPF programs. */
#ifndef SF_SYMBOLS_KERNEL_H
#define SF_SYMBOLS_KERNEL_H

#include "symbols/dso.h"
#include "symbols/ranges.h"

#define SF_KERNEL_NAME "[kernel.kallsyms]"

/* @dsos must be set, and the rest zeroed. */
struct sf_kernel {
	struct sf_dsos *dsos;
	struct sf_space *modules;
	struct sf_ranges generated; /* code that the recording names itself */
	u64 lowest;		    /* of the addresses known to be the kernel's; 0 for none */

	/* What the recording says of the kernel's image. */
	struct sf_mapping image;
	struct sf_build_id build_id;
	const char *anchor; /* a symbol, which was at image.pgoff */

	/* Where its symbols come from: one of these two, or neither. */
	bool searched;
	struct sf_kallsyms *kallsyms;
	struct sf_binary *vmlinux;
	struct sf_symtab symtab; /* of vmlinux */
	u64 shift;		 /* from a recorded address to one of that source */
	bool same_boot;		 /* kallsyms has the modules where the recording had them */

	struct sf_kcore *kcore; /* once code has been asked for */
};

void sf_kernel_release(struct sf_kernel *kernel);
void sf_kernel_mmap(struct sf_kernel *kernel, const struct sf_mmap *map);
void sf_kernel_ksymbol(struct sf_kernel *kernel, u64 addr, u32 len, const char *name);

/* Whether @addr is the kernel's, for an address that comes without a cpumode. */
bool sf_kernel_owns(const struct sf_kernel *kernel, u64 addr);

/* Its symbols if they come from a kallsyms, else NULL. */
struct sf_kallsyms *sf_kernel_kallsyms(struct sf_kernel *kernel);

/* The function or variable at @addr, and in *@dso what holds it, or NULL. */
struct sf_hit sf_kernel_symbol(struct sf_kernel *kernel, u64 addr, const struct sf_name **dso);
/* As sf_machine_code(). */
const u8 *sf_kernel_code(struct sf_kernel *kernel, u64 addr, size_t *len);

#endif
