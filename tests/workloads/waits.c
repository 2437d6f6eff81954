/*
 * Off-CPU time with a known answer.
 *
 *   waits sleep [COUNT [MS]]     defaults: 10 20. COUNT sleeps of MS ms in long_wait(), and ten
 * times as many of 1 ms in short_wait(). Prints the time spent in each. waits pingpong [COUNT]
 * default: 100000. Threads "ping" and "pong" pass a byte through pipes COUNT times each way. Prints
 * the nanoseconds that it took.
 *
 * cc -O2 -g -fno-omit-frame-pointer -pthread waits.c -o waits      (x86-64)
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int to_pong[2], to_ping[2];
static long count;

static int64_t now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000LL + ts.tv_nsec;
}

/* Enters the kernel from the caller's own frame, since the C library may lack frame pointers. */
static inline __attribute__((always_inline)) int64_t timed_sleep(long ms)
{
	struct timespec ts = { ms / 1000, ms % 1000 * 1000000 };
	int64_t start = now();
#ifdef __x86_64__
	long call = SYS_nanosleep;

	__asm__ volatile("syscall" : "+a"(call) : "D"(&ts), "S"(0L) : "rcx", "r11", "memory");
#else
	nanosleep(&ts, NULL);
#endif
	return now() - start;
}

static __attribute__((noinline)) int64_t long_wait(long ms)
{
	return timed_sleep(ms);
}

static __attribute__((noinline)) int64_t short_wait(void)
{
	return timed_sleep(1);
}

static void pass(int fd, int sending)
{
	char byte = 0;

	if ((sending ? write(fd, &byte, 1) : read(fd, &byte, 1)) != 1)
		exit(1);
}

static void *pong(void *unused)
{
	prctl(PR_SET_NAME, "pong");
	for (long i = 0; i < count; i++) {
		pass(to_pong[0], 0);
		pass(to_ping[1], 1);
	}
	return unused;
}

static int pingpong(void)
{
	int64_t start = now();
	pthread_t thread;

	if (pipe(to_pong) || pipe(to_ping) || pthread_create(&thread, NULL, pong, NULL))
		return 1;
	prctl(PR_SET_NAME, "ping");
	for (long i = 0; i < count; i++) {
		pass(to_pong[1], 1);
		pass(to_ping[0], 0);
	}
	pthread_join(thread, NULL);
	printf("passes %ld ns %lld\n", 2 * count, (long long)(now() - start));
	return 0;
}

static int sleeps(long ms)
{
	long long in_long = 0, in_short = 0;

	for (long i = 0; i < count; i++) {
		in_long += long_wait(ms);
		for (int j = 0; j < 10; j++)
			in_short += short_wait();
	}
	printf("long_wait %ld ns %lld\nshort_wait %ld ns %lld\n", count, in_long, 10 * count,
	       in_short);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "sleep")) {
		count = argc > 2 ? atol(argv[2]) : 10;
		return sleeps(argc > 3 ? atol(argv[3]) : 20);
	}
	if (argc > 1 && !strcmp(argv[1], "pingpong")) {
		count = argc > 2 ? atol(argv[2]) : 100000;
		return pingpong();
	}
	fprintf(stderr, "usage: waits sleep [COUNT [MS]] | waits pingpong [COUNT]\n");
	return 2;
}
