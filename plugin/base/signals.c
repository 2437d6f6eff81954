// SPDX-License-Identifier: LGPL-2.1
#include "base/signals.h"

#include <stddef.h>
#include <unistd.h>

static volatile sig_atomic_t interrupted;

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void do_nothing(int number)
{
}

/* An exec puts a handler back to the default, where it would pass SIG_IGN on. */
void sf_signal_survive(int number)
{
	if (!is_ignored(number))
		signal(number, do_nothing);
}

void sf_stop_signals(sigset_t *set)
{
	sigemptyset(set);
	sigaddset(set, SIGINT);
	sigaddset(set, SIGTERM);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (!is_ignored(SIGHUP))
		sigaddset(set, SIGHUP);
}

/* The signal may come between two writes. The alarm then breaks off the one that blocks. */
static void note_interrupt(int number)
{
	interrupted = true;
	alarm(1);
}

void sf_interrupts_allow(void)
{
	const struct sigaction action = { .sa_handler = note_interrupt }; /* no SA_RESTART */
	sigset_t set;

	interrupted = false;
	sf_stop_signals(&set);
	sigaddset(&set, SIGALRM);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&set, number) > 0)
			sigaction(number, &action, NULL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void sf_interrupts_block(void)
{
	sigset_t set;

	sf_stop_signals(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	alarm(0);
}

bool sf_interrupted(void)
{
	return interrupted;
}
