// SPDX-License-Identifier: LGPL-2.1
#include "host/kallsyms.h"

struct sf_ksym sf_ksym_parse(const char *start)
{
	struct sf_ksym symbol = { .end = rawmemchr(start, '\n'), .name = "" };
	const char *space = memchr(start, ' ', symbol.end - start), *tab;

	if (!space || space == start || symbol.end - space < 4)
		return symbol;
	symbol.addr = strtoull(start, NULL, 16);
	symbol.type = space[1];
	symbol.name = space + 3;
	tab = memchr(symbol.name, '\t', symbol.end - symbol.name);
	symbol.len = (tab ? tab : symbol.end) - symbol.name;
	symbol.module = tab ? tab + 1 : NULL;
	return symbol;
}

bool sf_ksym_read(FILE *list, char text[SF_KSYM_LINE_SIZE], struct sf_ksym *symbol)
{
	if (!list || !fgets(text, SF_KSYM_LINE_SIZE, list) || !strchr(text, '\n'))
		return false;
	*symbol = sf_ksym_parse(text);
	return true;
}

bool sf_kallsyms_shows_addresses(void)
{
	sf_cleanup(fclose) FILE *list = fopen(SF_PROC_KALLSYMS, "re");
	char text[SF_KSYM_LINE_SIZE];
	struct sf_ksym symbol;

	/* Per-CPU symbols come first and start at 0, so look for code. */
	while (sf_ksym_read(list, text, &symbol))
		if (symbol.type == 'T' || symbol.type == 't')
			return symbol.addr;
	return false;
}
