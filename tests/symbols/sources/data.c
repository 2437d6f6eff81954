// SPDX-License-Identifier: LGPL-2.1
/* A fault in each kind of memory, from a function named for it. */
#include <fcntl.h>
#include <unistd.h>

#include "touch.h"

static volatile char initialised[64 * PAGE] = { 1 };
static volatile char zeroed[64 * PAGE];

static NOINLINE void in_data(void)
{
	initialised[32 * PAGE] = 2;
}

static NOINLINE void in_bss(void)
{
	zeroed[32 * PAGE] = 2;
}

static NOINLINE void in_heap(void)
{
	volatile char *more = sbrk(8 * PAGE);

	more[4 * PAGE] = 2;
}

static NOINLINE char in_stack(void)
{
	volatile char deep[256 * PAGE];

	deep[0] = 2;
	return deep[0];
}

static NOINLINE void in_anon(void)
{
	touch(1);
}

static NOINLINE char in_file(const char *path)
{
	return *(volatile char *)mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
}

int main(int argc, char **argv)
{
	in_data();
	in_bss();
	in_heap();
	in_stack();
	in_anon();
	return !in_file(argv[1]);
}
