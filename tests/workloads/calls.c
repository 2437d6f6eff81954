// SPDX-License-Identifier: LGPL-2.1
/*
 * Page faults in call stacks with a known answer. All are at 0x200000000000 and up.
 *
 *   calls tree ROUNDS     in each round, ten faults:
 *                           4  main > parse > scan
 *                           1  main > parse > store
 *                           2  main > render
 *                           2  main > render > scan
 *                           1  main > nest > nest > nest > store
 *   calls maze FAULTS     that many, in up to 20,000 stacks of 8 to 23 frames over 64 functions
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define BASE  ((uintptr_t)0x200000000000ULL)
#define PAGE  4096L
#define PAGES 256
#define PATHS 20000

#define FUNCTION static __attribute__((noinline, used)) void
/* Forces a frame even in a leaf, and rules out a tail call. */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory")

static volatile char *region;
static long next_page;

static inline __attribute__((always_inline)) void fault(int count)
{
	while (count--) {
		if (next_page == PAGES) {
			madvise((void *)region, PAGES * PAGE, MADV_DONTNEED);
			next_page = 0;
		}
		(void)region[next_page++ * PAGE]; /* the faulting line */
	}
}

FUNCTION scan(int count)
{
	fault(count);
	KEEP_FRAME();
}

FUNCTION store(void)
{
	fault(1);
	KEEP_FRAME();
}

FUNCTION parse(void)
{
	scan(4);
	store();
	KEEP_FRAME();
}

FUNCTION render(void)
{
	fault(2);
	scan(2);
	KEEP_FRAME();
}

FUNCTION nest(int depth)
{
	if (depth > 1)
		nest(depth - 1);
	else
		store();
	KEEP_FRAME();
}

static void (*rooms[64])(uint32_t path, int depth);

/* Each room has three doors, so that stacks share their outer frames as a program's do. */
#define ROOM(n)                                                                     \
	FUNCTION room_##n(uint32_t path, int depth)                                 \
	{                                                                           \
		if (depth)                                                          \
			rooms[(0##n * 5 + 1 + path % 3) % 64](path / 3, depth - 1); \
		else                                                                \
			fault(1);                                                   \
		KEEP_FRAME();                                                       \
	}
#define ENTRY(n) rooms[0##n] = room_##n;
#define EIGHT(what, n) \
	what(n##0) what(n##1) what(n##2) what(n##3) what(n##4) what(n##5) what(n##6) what(n##7)
#define ALL(what)      \
	EIGHT(what, 0) \
	EIGHT(what, 1) \
	EIGHT(what, 2) EIGHT(what, 3) EIGHT(what, 4) EIGHT(what, 5) EIGHT(what, 6) EIGHT(what, 7)

ALL(ROOM)

FUNCTION maze(long faults)
{
	uint32_t random = 1;

	ALL(ENTRY)
	while (faults--) {
		uint32_t path;

		random = random * 1664525 + 1013904223;
		path = (random >> 8) % PATHS;
		rooms[0](path * 2654435761U, 5 + path % 16);
	}
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	if (argc != 3 || (strcmp(argv[1], "tree") != 0 && strcmp(argv[1], "maze") != 0)) {
		fputs("usage: calls tree ROUNDS | calls maze FAULTS\n", stderr);
		return 2;
	}
	region = mmap((void *)BASE, PAGES * PAGE, PROT_READ,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (region == MAP_FAILED) {
		perror("mmap");
		return 1;
	}
	if (!strcmp(argv[1], "maze")) {
		maze(atol(argv[2]));
		return 0;
	}
	for (long round = atol(argv[2]); round > 0; round--) {
		parse();
		render();
		nest(3);
	}
	return 0;
}
