// SPDX-License-Identifier: LGPL-2.1
/* Known stacks. The first argument picks one, and each ends in 3 faults in leaf(). */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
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

/* A return from a handler as musl has it, with no unwind table. */
void bare_restorer(void);
#ifdef __x86_64__
__asm__(".text; .type before,@function; before: hlt; .size before,1; nop;"
	".type bare_restorer,@function; bare_restorer: mov $15,%rax; syscall;"
	".size bare_restorer,.-bare_restorer");

static NOINLINE void interrupted_barely(void)
{
	const unsigned long action[] = { (unsigned long)handler, 0x04000000 /* SA_RESTORER */,
					 (unsigned long)bare_restorer, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long));
	raise(SIGUSR1);
	KEEP_FRAME();
}
#else
#define interrupted_barely abort
#endif

static NOINLINE void interrupted_elsewhere(void)
{
	static char other[64 * 1024];

	sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof(other) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	KEEP_FRAME();
}

/* The middle of its frame is not in memory. */
static NOINLINE void hollow(void)
{
	char unused[6 * PAGE];

	madvise(unused + 2 * PAGE - (unsigned long)unused % PAGE, 2 * PAGE, MADV_DONTNEED);
	leaf();
	KEEP_FRAME();
}

/* It calls nothing, so the compiler gives it no frame even where the others have one. */
static NOINLINE void frameless(volatile char *area)
{
	for (long i = 0; i < 3; i++)
		area[i * PAGE] = 1;
}

static NOINLINE void calls_frameless(void)
{
	frameless(mmap((void *)0x200000000000, 3 * PAGE, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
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
	} else if (!strcmp(what, "bare-signal")) {
		interrupted_barely();
	} else if (!strcmp(what, "altstack")) {
		interrupted_elsewhere();
	} else if (!strcmp(what, "hollow")) {
		hollow();
	} else if (!strcmp(what, "frameless")) {
		calls_frameless();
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
