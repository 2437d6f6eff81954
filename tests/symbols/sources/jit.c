// SPDX-License-Identifier: LGPL-2.1
/* Runs a copy of a function from anonymous memory, and names it in /tmp/perf-PID.map. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch.h"

#define CODE_SIZE 64
/* With it, the map is written only at the exit, a second after the code has run. */
#ifndef LATE
#define LATE 0
#endif

static NOINLINE void store(volatile char *to)
{
	*to = 1;
}

static int write_map(const char *code, const char *name)
{
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		return 1;
	fprintf(map, "%p %x replaced\nnonsense\n\n", (const void *)code, CODE_SIZE);
	fprintf(map, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, name);
	fclose(map);
	puts(path);
	return 0;
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *page = mmap((void *)0x200000000000, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	if (!LATE && write_map(code, argv[1]))
		return 1;
	memcpy(code, (const void *)store, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
#ifdef FORK
	if (fork())
		return wait(NULL) < 0;
#endif
	((void (*)(volatile char *))code)(page);
	if (argc > 2)
		linger();
	return LATE && (sleep(1) || write_map(code, argv[1]));
}
