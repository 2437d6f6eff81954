/*
 * Short calls, for the cost of a span.
 *
 *   serve [CALLS [ROUNDS]]     defaults: 10000 10
 *
 * Calls answer() CALLS times in each round, and prints the nanoseconds that a call took in the
 * fastest round. It uses nothing but the C library, and starts no process.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static __attribute__((noinline)) long look_up(long key)
{
	__asm__ volatile("" : "+r"(key));
	return key;
}

long answer(long id);

__attribute__((noinline)) long answer(long id)
{
	return look_up(id) + id;
}

static double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return (double)ts.tv_sec * 1e9 + (double)ts.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? atol(argv[1]) : 10000, rounds = argc > 2 ? atol(argv[2]) : 10;
	double best = 1e18;
	long sum = 0;

	while (rounds--) {
		double took = -now();

		for (long id = 0; id < calls; id++)
			sum += answer(id);
		took += now();
		best = took < best ? took : best;
	}
	printf("sum %ld best %.1f\n", sum, best / (double)calls);
	return 0;
}
