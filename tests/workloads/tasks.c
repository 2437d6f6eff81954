// SPDX-License-Identifier: LGPL-2.1
/*
 * Tasks and waits with a known answer.
 *
 *   tasks storm COUNT    forks COUNT children, one after another, that exit at once
 *   tasks vfork          waits in vfork() for a child that sleeps 100 ms
 *   tasks stacks COUNT   waits COUNT times in leaf(), each time below another path of left() and
 *                        right()
 *   tasks hang           prints a line, then waits for ever in hang_here()
 *   tasks crowd COUNT    starts COUNT threads and prints a line. After a byte on standard input,
 *                        each reads one new page from 0x200000000000 up
 *   tasks drip COUNT     reads COUNT new pages from 0x200000000000 up in drip(), and sleeps a
 *                        millisecond after each
 *   tasks ticks PID      waits until PID has gone to sleep in poll() three times
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BASE	     0x200000000000UL
#define PAGE	     4096UL
#define PATH_BITS    15
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
/* Or the compiler would merge left() and right(). */
#define DISTINCT __attribute__((noinline, no_icf))

#ifdef __clang__
#undef DISTINCT
#define DISTINCT __attribute__((noinline))
#endif

static pthread_barrier_t gate;

/* Enters the kernel from the caller's own frame, since the C library may lack frame pointers. */
static inline __attribute__((always_inline)) void sleep_here(long seconds, long nanoseconds)
{
	struct timespec time = { seconds, nanoseconds };
#ifdef __x86_64__
	long call = SYS_nanosleep;

	__asm__ volatile("syscall" : "+a"(call) : "D"(&time), "S"(0L) : "rcx", "r11", "memory");
#else
	nanosleep(&time, NULL);
#endif
}

static int storm(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		waitpid(child, NULL, 0);
	}
	return 0;
}

static int sleep_a_while(void *unused)
{
	sleep_here(0, 100000000);
	return 0;
}

static int wait_in_vfork(void)
{
	static char stack[65536] __attribute__((aligned(16)));

	return clone(sleep_a_while, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) <
	       0;
}

/* A short sleep can be over before it begins, so sleep until the thread has really left the CPU. */
static DISTINCT void leaf(void)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	do {
		sleep_here(0, 1000);
		getrusage(RUSAGE_THREAD, &after);
	} while (after.ru_nvcsw == before.ru_nvcsw);
}

static void left(long path, int depth);
static void right(long path, int depth);

static inline __attribute__((always_inline)) void step(long path, int depth)
{
	if (!depth)
		leaf();
	else if (path & 1)
		right(path >> 1, depth - 1);
	else
		left(path >> 1, depth - 1);
	KEEP_FRAME();
}

static DISTINCT void left(long path, int depth)
{
	step(path, depth);
}

static DISTINCT void right(long path, int depth)
{
	step(path, depth);
}

static int stacks(long count)
{
	for (long path = 0; path < count; path++)
		step(path, PATH_BITS);
	return 0;
}

static DISTINCT void hang_here(void)
{
	sleep_here(3600, 0);
}

static int hang(void)
{
	puts("ready");
	fflush(stdout);
	hang_here();
	KEEP_FRAME();
	return 0;
}

static void *touch_one(void *page)
{
	pthread_barrier_wait(&gate);
	(void)*(volatile char *)page;
	return NULL;
}

static int crowd(long count)
{
	char *pages = mmap((void *)BASE, count * PAGE, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	if (pages == MAP_FAILED || !threads)
		exit(1);
	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 16 * PAGE);
	pthread_barrier_init(&gate, NULL, count + 1);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, touch_one, pages + i * PAGE))
			exit(1);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&gate);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}

static DISTINCT int drip(long count)
{
	volatile char *pages = mmap((void *)BASE, count * PAGE, PROT_READ,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise((void *)pages, count * PAGE, MADV_NOHUGEPAGE);
	for (long page = 0; page < count; page++) {
		(void)pages[page * PAGE];
		usleep(1000);
	}
	return 0;
}

/* What follows @key in the file @name of @pid, or NULL. It holds until the next call. */
static const char *find_in_proc(long pid, const char *name, const char *key)
{
	static char text[8192];
	const char *found;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%ld/%s", pid, name);
	file = fopen(text, "r");
	if (!file)
		exit(1);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	found = strstr(text, key);
	return found ? found + strlen(key) : NULL;
}

static long sleeps_of(long pid)
{
	const char *count = find_in_proc(pid, "status", "\nvoluntary_ctxt_switches:");

	return count ? strtol(count, NULL, 10) : 0;
}

static int is_in_poll(long pid)
{
	long call = strtol(find_in_proc(pid, "syscall", ""), NULL, 10);

#ifdef SYS_poll
	return call == SYS_poll;
#else
	return call == SYS_ppoll;
#endif
}

static int ticks(long pid)
{
	alarm(60);
	for (long seen = 0, last = 0; seen < 3; usleep(5000)) {
		long sleeps = sleeps_of(pid);

		if (sleeps != last && is_in_poll(pid) && sleeps == sleeps_of(pid)) {
			last = sleeps;
			seen++;
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;

	if (!strcmp(mode, "storm"))
		return storm(count);
	if (!strcmp(mode, "vfork"))
		return wait_in_vfork();
	if (!strcmp(mode, "stacks"))
		return stacks(count);
	if (!strcmp(mode, "hang"))
		return hang();
	if (!strcmp(mode, "crowd"))
		return crowd(count);
	if (!strcmp(mode, "drip"))
		return drip(count);
	if (!strcmp(mode, "ticks"))
		return ticks(count);
	fputs("usage: tasks storm|vfork|stacks|hang|crowd|drip|ticks [NUMBER]\n", stderr);
	return 2;
}
