// SPDX-License-Identifier: LGPL-2.1
/* Known stacks. The first argument picks one, and each ends in 3 faults in leaf(). */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "touch.h"

static NOINLINE void leaf(void)
{
	touch(3); /* line: leaf */
}

static INLINE void inlined(void)
{
	leaf(); /* line: inlined */
	KEEP_FRAME();
}

static NOINLINE void outer(void)
{
	inlined(); /* line: outer */
	KEEP_FRAME();
}

static NOINLINE void recurse(int depth)
{
	volatile char ballast[256];

	ballast[0] = 0;
	if (depth)
		recurse(depth - 1);
	else
		leaf();
	ballast[1] = ballast[0];
}

static NOINLINE __attribute__((noreturn)) void never_returns(void)
{
	leaf();
	_exit(0);
}

/* Its last instruction is the call, so the return address lies outside it. */
static NOINLINE void ends_in_a_call(void)
{
	never_returns();
}

/* Such a frame is described by DWARF expressions. */
static NOINLINE void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char varying[size];

	aligned[0] = varying[0] = 0;
	leaf();
	varying[1] = aligned[0];
}

static void handler(int number)
{
	leaf();
	KEEP_FRAME();
}

static NOINLINE void interrupted(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	raise(SIGUSR1);
	KEEP_FRAME();
}

static int compare(const void *a, const void *b)
{
	leaf();
	return 0;
}

static void *thread(void *unused)
{
	leaf();
	return unused;
}

/* Calls work() of each library in turn, which tend to land at one address. */
static NOINLINE void load(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);

		((void (*)(void))dlsym(library, "work"))();
		dlclose(library);
	}
}

/* The vdso writes the time to a page that is not there yet. */
static NOINLINE void ask_the_time(void)
{
	time(mmap((void *)0x200000000000, PAGE, PROT_READ | PROT_WRITE,
		  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "outer";
	int pair[2] = { 0, 1 };
	pthread_t other;

	if (!strcmp(what, "outer")) {
		outer();
	} else if (!strcmp(what, "recurse")) {
		recurse((int)strtol(argv[2], NULL, 10));
	} else if (!strcmp(what, "noreturn")) {
		ends_in_a_call();
	} else if (!strcmp(what, "realigned")) {
		realigned(argc);
	} else if (!strcmp(what, "signal")) {
		interrupted();
	} else if (!strcmp(what, "qsort")) {
		qsort(pair, 2, sizeof(*pair), compare);
	} else if (!strcmp(what, "thread")) {
		pthread_create(&other, NULL, thread, NULL);
		pthread_join(other, NULL);
	} else if (!strcmp(what, "load")) {
		load(argv + 2);
	} else if (!strcmp(what, "vdso")) {
		ask_the_time();
	} else if (!strcmp(what, "exec") && !fork()) {
		leaf();
		execv(argv[2], argv + 2);
	}
	wait(NULL);
	return 0;
}
