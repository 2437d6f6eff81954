/* SPDX-License-Identifier: LGPL-2.1 */
/* What signals do to a process that holds a recording. */
#ifndef SF_BASE_SIGNALS_H
#define SF_BASE_SIGNALS_H

#include <signal.h>

/* Gives @number a handler, unless it is ignored. A program that we run gets it as before. */
void sf_signal_catch(int number, void (*handler)(int));
/* Makes @number fail the call that raised it. */
void sf_signal_survive(int number);

/* The signals that end a recording. */
void sf_stop_signals(sigset_t *set);

#endif
