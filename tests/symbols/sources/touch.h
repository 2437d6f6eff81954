/* SPDX-License-Identifier: LGPL-2.1 */
/* Page faults in known numbers, at addresses that nothing else uses. */
#ifndef TOUCH_H
#define TOUCH_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE	     4096L
#define NOINLINE     __attribute__((noinline))
#define INLINE	     inline __attribute__((always_inline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Takes @pages faults in the function that it is inlined into. */
static INLINE void touch(long pages)
{
	char *area = (char *)mmap((void *)0x200000000000, pages * PAGE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	if (area == MAP_FAILED)
		abort();
	for (long i = 0; i < pages; i++)
		*(volatile char *)(area + i * PAGE) = 1; /* line: store */
	munmap(area, pages * PAGE);
}

/* Stays until standard input ends. */
static INLINE void linger(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
}

#endif
