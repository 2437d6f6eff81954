/*
 * Calls of each shape, with known arguments and results.
 *
 *   spans recurse N    descend(N) calls itself down to descend(0), and each returns its argument.
 *   spans nest         Three times: a fault in main(), then outer(i), which faults once and calls
 *                      inner(-i), which faults twice. outer(2) also sleeps 200 ms in doze().
 *   spans tail         relay(7) jumps to finish(8), which faults and returns 80. leave(1000) jumps
 *                      to usleep().
 *   spans threads      Four threads call count(i) for each i below 500.
 *   spans end HOW      last(5) never returns. HOW is "thread", "exit", "exec" or "kill".
 *   spans echo         Calls get(1), get(2) and so on. Each makes the file get-N, and returns the
 *                      next byte of standard input. It ends with that input.
 *   spans types        Calls typed(-1, 200, 0.5, -3, (void *)0xffffffff80000000), which returns -7.
 *
 * Each fault is on the page at 0x200000000000.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((char *)0x200000000000UL)
#ifdef __clang__
#define CALLED __attribute__((noinline, used))
#else
#define CALLED __attribute__((noipa))
#endif
#define OPAQUE(value) __asm__ volatile("" : "+r"(value)::"memory")

static const char *how;

static inline __attribute__((always_inline)) void fault(void)
{
	(void)*(volatile char *)PAGE;
	madvise(PAGE, 1, MADV_DONTNEED);
	__asm__ volatile("");
}

static CALLED long descend(long n)
{
	long below = n ? descend(n - 1) : -1;

	OPAQUE(below);
	return below + 1;
}

static CALLED void inner(long i)
{
	OPAQUE(i);
	fault();
	fault();
}

static CALLED void doze(void)
{
	usleep(200000);
	__asm__ volatile("");
}

static CALLED long outer(long i)
{
	fault();
	inner(-i);
	if (i == 2)
		doze();
	return i;
}

static CALLED long finish(long n)
{
	fault();
	return 10 * n;
}

static CALLED long relay(long n)
{
	return finish(n + 1);
}

static CALLED int leave(unsigned int us)
{
	return usleep(us);
}

static CALLED long count(long i)
{
	OPAQUE(i);
	return i;
}

static CALLED void *count_up(void *unused)
{
	for (long i = 0; i < 500; i++)
		count(i);
	return unused;
}

static CALLED long last(long n)
{
	if (!strcmp(how, "thread"))
		pthread_exit(NULL);
	if (!strcmp(how, "exit"))
		_exit(0);
	if (!strcmp(how, "exec"))
		execl("/proc/self/exe", "spans", "recurse", "1", NULL);
	if (!strcmp(how, "kill"))
		raise(SIGKILL);
	return n;
}

static void *call_last(void *unused)
{
	last(5);
	return unused;
}

static CALLED int get(int number)
{
	unsigned char byte;
	char name[32];

	snprintf(name, sizeof(name), "get-%d", number);
	close(creat(name, 0644));
	return read(STDIN_FILENO, &byte, 1) == 1 ? byte : -1;
}

static CALLED int typed(int a, unsigned char b, double c, short d, void *e)
{
	return a + b + (int)c + d - 203 + !e;
}

static void run_threads(void *(*start)(void *), int number)
{
	pthread_t threads[4];

	for (int i = 0; i < number; i++)
		pthread_create(&threads[i], NULL, start, NULL);
	for (int i = 0; i < number; i++)
		pthread_join(threads[i], NULL);
}

static int is(const char *mode, char **argv)
{
	return argv[1] && !strcmp(argv[1], mode);
}

int main(int argc, char **argv)
{
	if (mmap(PAGE, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != PAGE)
		return 1;
	how = argc > 2 ? argv[2] : "0";
	if (is("recurse", argv))
		return descend(atol(how)) != atol(how);
	if (is("tail", argv))
		return relay(7) != 80 || leave(1000);
	if (is("types", argv))
		return typed(-1, 200, 0.5, -3, (void *)0xffffffff80000000) != -7;
	if (is("nest", argv)) {
		for (long i = 1; i <= 3; i++) {
			fault();
			outer(i);
		}
	} else if (is("threads", argv)) {
		run_threads(count_up, 4);
	} else if (is("end", argv)) {
		run_threads(call_last, 1);
	} else if (is("echo", argv)) {
		for (int number = 1; get(number) >= 0; number++)
			;
	} else {
		return 2;
	}
	return 0;
}
