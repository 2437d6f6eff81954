// SPDX-License-Identifier: LGPL-2.1
/* What a program may do with the return addresses on its stack. */
#include <fnmatch.h>
#include <sys/prctl.h>

#include "probe/internal.h"

/* The functions that leave a call without its return. */
static const char *const unwinders[] = {
	"*longjmp*", "_Unwind_*", "__cxa_*throw*", "*pthread_unwind*", NULL,
};

/*
 * These look at return addresses, change stacks, bring in other code, or start processes. And from
 * Linux 6.11 to 6.13 a return probe makes a system call, for which a seccomp filter may kill.
 */
static const char *const meddlers[] = {
	"*context",	  "backtrace*",	  "dl*",    "pthread_cancel*", "pthread_exit*",
	"thrd_exit*",	  "sigaltstack*", "clone*", "*mcount*",	       "__fentry__*",
	"__cyg_profile*", "*fork*",	  "*exec*", "posix_spawn*",    "system",
	"popen",	  "daemon",	  "prctl",  "syscall",	       NULL,
};

static const char *const plain_libraries[] = {
	"libc.so.6", "libm.so.6", "libpthread.so.0", "librt.so.1", "ld-linux*", NULL,
};

static bool is_among(const char *name, const char *const *patterns)
{
	while (name && *patterns)
		if (!fnmatch(*patterns++, name, 0))
			return true;
	return false;
}

static bool imports(const struct sf_binary *binary, const char *const *patterns)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(sf_binary_section(binary, ".dynsym", &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (is_among(elf_strptr(binary->elf, header.sh_link, symbol.st_name), patterns))
			return true;
	return false;
}

/* Whether it is a dynamic executable, and no library, that needs only the C library. */
static bool is_plain_program(const struct sf_binary *binary)
{
	GElf_Shdr header, ignored;
	Elf_Data *data = elf_getdata(sf_binary_section(binary, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_SONAME ||
		    (entry.d_tag == DT_NEEDED &&
		     !is_among(elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val),
			       plain_libraries)))
			return false;
	return data && sf_binary_section(binary, ".interp", &ignored);
}

bool sf_image_may_unwind(const struct sf_image *image)
{
	GElf_Shdr header;

	return !is_plain_program(image->binary) || imports(image->binary, unwinders) ||
	       sf_binary_section(image->binary, ".gcc_except_table", &header);
}

/* Coroutines that are written in assembly import nothing. */
static bool may_change_stacks(const struct sf_image *image)
{
	struct sf_insn insn;
	GElf_Shdr text;

	if (!sf_binary_section(image->binary, ".text", &text))
		return true;
	for (u64 at = text.sh_addr; at < text.sh_addr + text.sh_size; at += insn.size)
		if (!sf_insn_decode(image, at, &insn) || insn.loads_sp)
			return true;
	return false;
}

bool sf_image_bears_return_probes(const struct sf_image *image)
{
	return !SF_ON_ARM64 && image->is_command && !prctl(PR_GET_SECCOMP) &&
	       !sf_image_may_unwind(image) && !imports(image->binary, meddlers) &&
	       !may_change_stacks(image);
}
