// SPDX-License-Identifier: LGPL-2.1
/*
 * Faults once on each of so many pages, below a call of left() or right() for each bit of its
 * number.
 */
#include "touch.h"

#define AREA ((char *)0x200000000000)

static NOINLINE void left(long page, int bit);
static NOINLINE void right(long page, int bit);

static NOINLINE void leaf(long page)
{
	*(volatile char *)(AREA + page * PAGE) = 1;
}

static INLINE void go_on(long page, int bit)
{
	char ballast[400] = { 0 };

	__asm__ volatile("" ::"r"(ballast) : "memory");
	if (bit < 0)
		leaf(page);
	else if (page >> bit & 1)
		right(page, bit);
	else
		left(page, bit);
	KEEP_FRAME();
}

/* The two differ, so that the compiler does not make them one. */
static NOINLINE void left(long page, int bit)
{
	go_on(page, bit - 1);
}

static NOINLINE void right(long page, int bit)
{
	go_on(page, bit - 1);
	__asm__ volatile("nop");
}

int main(int argc, char **argv)
{
	long pages = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	if (mmap(AREA, pages * PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != AREA)
		return 1;
	for (long page = 0; page < pages; page++)
		go_on(page, page ? 63 - __builtin_clzl(page) : -1);
	return 0;
}
