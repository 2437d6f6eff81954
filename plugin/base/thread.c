// SPDX-License-Identifier: LGPL-2.1
#include "base/thread.h"

#include <sched.h>
#include <signal.h>

/* The threads' shared stage is serial, so more would only wait for it. */
#define MAX_SPARE 7

int sf_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	int ret;

	/* A fault whose signal is blocked kills the process, whatever its handler. */
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -ret;
}

unsigned int sf_spare_cpus(void)
{
	cpu_set_t cpus;

	/* It fails only on a machine with more CPUs than the set holds. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MAX_SPARE;
	return sf_min(CPU_COUNT(&cpus) - 1, MAX_SPARE);
}
