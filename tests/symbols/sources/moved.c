// SPDX-License-Identifier: LGPL-2.1
/*
 * Takes 5 faults in code that is not where the loader put it.
 *
 *   moved                        moved() runs from an anonymous copy at its own address.
 *   moved ARCHIVE START OFFSET   The function at OFFSET of the library at START of ARCHIVE runs.
 */
#include <fcntl.h>
#include <string.h>

#include "touch.h"

#define CODE	 (PROT_READ | PROT_EXEC)
#define OWN_PAGE __attribute__((section("own_pages"), aligned(PAGE), noinline, used))

static OWN_PAGE void moved(void)
{
	touch(5);
}

static OWN_PAGE void stays(void)
{
}

static void run_from_archive(const char *path, long start, long offset)
{
	char *code = mmap(NULL, PAGE, CODE, MAP_PRIVATE, open(path, O_RDONLY),
			  start + offset / PAGE * PAGE);
	char *area = mmap((void *)0x200000000000, 5 * PAGE, PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	for (int i = 0; i < 5; i++)
		((void (*)(char *))(code + offset % PAGE))(area + i * PAGE);
}

int main(int argc, char **argv)
{
	static char copy[PAGE];

	for (int i = 2; i + 1 < argc; i += 2)
		run_from_archive(argv[1], strtol(argv[i], NULL, 0), strtol(argv[i + 1], NULL, 0));
	if (argc > 1)
		return 0;
	memcpy(copy, moved, PAGE);
	if (mmap(moved, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != moved)
		return 1;
	memcpy(moved, copy, PAGE);
	mprotect(moved, PAGE, CODE);
	moved();
	return 0;
}
