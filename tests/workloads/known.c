/*
 * Work of which it is known what a PMU must say. All data is at 0x200000000000.
 *
 *   known spin        Half a second in spin(), which touches no memory.
 *   known chase KB    Half a second of loads, each of which depends on the last, from the lines of
 *                     KB kilobytes in random order.
 *   known share       For half a second, a thread on the first CPU and one on the last write to
 *                     different words of one line.
 *   known calls       1,000 system calls from make_call().
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "known.h"

#define REGION ((struct line *)0x200000000000UL)
#define ROUND  20000
#define CALLS  1000

struct line {
	struct line *volatile next;
	volatile long words[7];
};

__attribute__((weak)) void observe(enum work work, unsigned long address)
{
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define for_half_a_second() for (double end = now() + 0.5; now() < end;)

static __attribute__((noinline)) void spin(void)
{
	for (int i = 0; i < 10 * ROUND; i++)
		__asm__ volatile("");
}

static void map_lines(size_t count)
{
	if (mmap(REGION, count * sizeof(*REGION), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != REGION) {
		perror("known: mmap");
		exit(1);
	}
}

static void chase(size_t kilobytes)
{
	size_t count = kilobytes * 1024 / sizeof(*REGION);
	struct line *at = REGION;

	map_lines(count);
	/* Each line goes in after a random earlier one, which keeps them all in one cycle. */
	at->next = at;
	for (size_t i = 1; i < count; i++) {
		struct line *before = REGION + (size_t)lrand48() % i;

		REGION[i].next = before->next;
		before->next = REGION + i;
	}
	for_half_a_second()
	{
		for (int i = 0; i < ROUND; i++)
			at = at->next;
		observe(kilobytes <= 16 ? NEAR_LOAD : FAR_LOAD, (unsigned long)at);
	}
}

static void *write_word(void *last)
{
	volatile long *word = &REGION->words[last != NULL];
	cpu_set_t allowed, own;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&own);
	for (int i = 0; i < CPU_SETSIZE && !CPU_COUNT(&own); i++) {
		int cpu = last ? CPU_SETSIZE - 1 - i : i;

		if (CPU_ISSET(cpu, &allowed))
			CPU_SET(cpu, &own);
	}
	sched_setaffinity(0, sizeof(own), &own);
	for_half_a_second()
	{
		for (int i = 0; i < ROUND; i++)
			++*word;
		observe(SHARED_STORE, (unsigned long)word);
	}
	return NULL;
}

static void share(void)
{
	pthread_t other;

	map_lines(1);
	pthread_create(&other, NULL, write_word, REGION);
	write_word(NULL);
	pthread_join(other, NULL);
}

static __attribute__((noinline)) void make_call(void)
{
#ifdef __x86_64__
	long number = SYS_getppid;

	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
#else
	getppid();
#endif
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "spin")) {
		for_half_a_second()
		{
			spin();
			observe(SPIN, (unsigned long)spin);
		}
	} else if (!strcmp(mode, "chase") && argc > 2) {
		chase(strtoul(argv[2], NULL, 10));
	} else if (!strcmp(mode, "share")) {
		share();
	} else if (!strcmp(mode, "calls")) {
		for (int i = 0; i < CALLS; i++) {
			make_call();
			observe(SYSTEM_CALL, (unsigned long)make_call);
		}
	} else {
		fputs("usage: known spin | chase KB | share | calls\n", stderr);
		return 2;
	}
	return 0;
}
