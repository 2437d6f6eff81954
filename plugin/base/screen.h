/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The terminal of a running recorder: a status line on standard error, or a whole screen on
 * standard output, and the messages that must not be mixed up with either. Any thread may call
 * these.
 */
#ifndef SF_BASE_SCREEN_H
#define SF_BASE_SCREEN_H

#include "base/out.h"

/* Writes whole lines to standard error, or keeps them until the screen is closed. */
void sf_screen_message(const struct sf_out *text);

/*
 * Shows @text where the cursor is, or with @aside at the right edge, and leaves the cursor there.
 * An empty one erases it. Never waits for the terminal.
 */
void sf_screen_status(const char *text, bool aside);

/* Whether @fd is a terminal that can move its cursor. */
bool sf_screen_is_capable(int fd);

/* Prepares for sf_screen_draw(). It forks, so it must come before any thread or event is made. */
int sf_screen_open(struct sf_error *err);
/* Whether what was drawn has gone or no longer fits, as after a resize. */
bool sf_screen_is_stale(void);
/* Fills the screen with as much of @text as fits. */
void sf_screen_draw(const struct sf_out *text);
/* Brings back what the terminal showed before. Does nothing if no screen is open. */
void sf_screen_close(void);

#endif
