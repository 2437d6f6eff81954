/*
 * Page faults with a known answer.
 *
 *   faults [PAGES [ROUNDS [DEPTH [THREADS]]]]      defaults: 1000 1 0 1
 *
 * Each thread, named "worker", reads once from every page of its own region, ROUNDS times over,
 * from touch() below DEPTH frames of descend(). Thread t's region starts at 0x200000000000 + t *
 * 0x100000000, so the faults in [0x200000000000, 0x210000000000) number exactly PAGES * ROUNDS *
 * THREADS. Prints that number, the nanoseconds that the work took, and the nanoseconds a fault in
 * the first thread's fastest round, which is the figure to compare on a noisy machine.
 *
 * cc -O2 -g -fno-omit-frame-pointer -pthread faults.c -o faults
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#define BASE	    0x200000000000UL
#define STRIDE	    0x100000000UL
#define PAGE	    4096UL
#define MAX_THREADS 256

static long pages = 1000, rounds = 1, depth, threads = 1;
static int64_t best_round = INT64_MAX;

static int64_t now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec;
}

static __attribute__((noinline)) void touch(volatile char *region)
{
	for (long page = 0; page < pages; page++)
		(void)region[page * PAGE];
}

static __attribute__((noinline)) void descend(char *region, long left)
{
	if (left)
		descend(region, left - 1);
	else
		touch(region);
	__asm__ volatile("" ::: "memory"); /* no tail call: the frame must stay on the stack */
}

static void *work(void *index)
{
	char *region = mmap((void *)(BASE + (uintptr_t)index * STRIDE), pages * PAGE,
			    PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (region == MAP_FAILED) {
		perror("mmap");
		exit(1);
	}
	prctl(PR_SET_NAME, "worker");
	madvise(region, pages * PAGE, MADV_NOHUGEPAGE);
	for (long round = 0; round < rounds; round++) {
		int64_t took = -now();

		descend(region, depth);
		took += now();
		if (!index && took < best_round)
			best_round = took;
		madvise(region, pages * PAGE, MADV_DONTNEED);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long *args[] = { &pages, &rounds, &depth, &threads };
	pthread_t workers[MAX_THREADS];
	int64_t start;

	for (int i = 1; i < argc && i <= 4; i++)
		*args[i - 1] = atol(argv[i]);
	if (pages < 1 || pages * PAGE > STRIDE || threads < 1 || threads > MAX_THREADS) {
		fprintf(stderr, "usage: faults [PAGES [ROUNDS [DEPTH [THREADS]]]]\n");
		return 2;
	}
	start = now();
	for (long t = 0; t < threads; t++)
		pthread_create(&workers[t], NULL, work, (void *)t);
	for (long t = 0; t < threads; t++)
		pthread_join(workers[t], NULL);
	printf("faults %ld ns %lld best %.1f\n", pages * rounds * threads,
	       (long long)(now() - start), (double)best_round / pages);
	return 0;
}
