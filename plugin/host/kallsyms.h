/* SPDX-License-Identifier: LGPL-2.1 */
/* The lines of /proc/kallsyms, which read "ADDRESS TYPE NAME", then "\t[MODULE]" in a module. */
#ifndef SF_HOST_KALLSYMS_H
#define SF_HOST_KALLSYMS_H

#include "base/util.h"

#define SF_PROC_KALLSYMS "/proc/kallsyms"

/* It points into the text that it was parsed from. A malformed line has type 0 and no name. */
struct sf_ksym {
	u64 addr;
	char type;
	const char *name; /* not terminated */
	size_t len;
	const char *module; /* with its brackets; NULL for the kernel itself */
	const char *end;    /* where the newline is */
};

/* Room for a line: KSYM_NAME_LEN is 512. */
#define SF_KSYM_LINE_SIZE 1024

/* Parses the line at @start, which must end in a newline. */
struct sf_ksym sf_ksym_parse(const char *start);
/* Reads the next line of @list into @text, and parses it. False at the end, or if @list is NULL. */
bool sf_ksym_read(FILE *list, char text[SF_KSYM_LINE_SIZE], struct sf_ksym *symbol);

static inline bool sf_ksym_is(const struct sf_ksym *symbol, const char *name)
{
	return symbol->len == strlen(name) && !memcmp(symbol->name, name, symbol->len);
}

/* False if kernel.kptr_restrict or perf_event_paranoid shows this user every address as 0. */
bool sf_kallsyms_shows_addresses(void);

#endif
