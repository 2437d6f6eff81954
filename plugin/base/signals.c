// SPDX-License-Identifier: LGPL-2.1
#include "base/signals.h"

#include <stdbool.h>
#include <stddef.h>

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void do_nothing(int number)
{
}

/* An exec puts a handler back to the default, where it would pass SIG_IGN on. */
void sf_signal_catch(int number, void (*handler)(int))
{
	if (!is_ignored(number))
		sigaction(number,
			  &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
			  NULL);
}

void sf_signal_survive(int number)
{
	sf_signal_catch(number, do_nothing);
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
