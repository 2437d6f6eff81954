// SPDX-License-Identifier: LGPL-2.1
#include "base/screen.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/signals.h"
#include "base/thread.h"

/* The alternate screen, without a cursor and without wrapping. */
#define ENTER	       "\033[?1049h\033[?25l\033[?7l"
#define LEAVE	       "\033[m\033[?7h\033[?25h\033[?1049l"
#define ERASE_LINE     "\033[K"
#define SAVE_CURSOR    "\0337"
#define RESTORE_CURSOR "\0338"

/* So much of the messages is kept while the screen is open; the older half goes beyond that. */
#define MAX_HELD (1024 * 1024UL)

static pthread_mutex_t lock; /* PTHREAD_MUTEX_INITIALIZER is all zeros, which sparse rejects */
static struct sf_out held = { .fd = SF_OUT_MEMORY };
static bool status_shown;
static pid_t guardian;
static int to_guardian = -1;
static volatile sig_atomic_t entered;
static struct winsize drawn;

static void put(int fd, const char *text)
{
	sf_write_all(fd, text, strlen(text));
}

static void hold(const struct sf_out *text)
{
	const char *newer =
		held.len > MAX_HELD ? memchr(held.data + held.len / 2, '\n', held.len / 2) : NULL;

	if (newer) {
		held.len -= ++newer - held.data;
		memmove(held.data, newer, held.len);
	}
	sf_out_bytes(&held, text->data, text->len);
}

void sf_screen_message(const struct sf_out *text)
{
	sf_guard(&lock);

	if (guardian && isatty(STDERR_FILENO)) {
		hold(text);
		return;
	}
	if (status_shown)
		put(STDERR_FILENO, ERASE_LINE);
	status_shown = false;
	sf_write_all(STDERR_FILENO, text->data, text->len);
}

bool sf_screen_is_capable(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && term && *term && strcmp(term, "dumb") != 0;
}

static struct winsize size_of(int fd)
{
	struct winsize size = { 0 };

	ioctl(fd, TIOCGWINSZ, &size);
	return (struct winsize){ size.ws_row ?: 24, size.ws_col ?: 80 };
}

static bool in_background(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground > 0 && foreground != getpgrp();
}

void sf_screen_status(const char *text, bool aside)
{
	struct pollfd terminal = { STDERR_FILENO, POLLOUT };
	int width = size_of(STDERR_FILENO).ws_col, len = sf_min((int)strlen(text), width - 1);
	sf_cleanup(free) char *move = aside && len ? sf_format("\033[%dG", width - len) : NULL;
	sf_cleanup(free) char *line =
		sf_format(SAVE_CURSOR ERASE_LINE "%s%.*s" RESTORE_CURSOR, move ?: "", len, text);

	if (in_background(STDERR_FILENO) || poll(&terminal, 1, 0) <= 0 ||
	    pthread_mutex_trylock(&lock))
		return;
	if (!guardian && (len || status_shown))
		put(STDERR_FILENO, line);
	status_shown = !guardian && len;
	pthread_mutex_unlock(&lock);
}

/* Restores the screen if the recorder dies without doing so, as it does of SIGKILL. */
static __attribute__((noreturn)) void guard(int from_recorder)
{
	char state = 0;

	setsid();
	while (TEMP_FAILURE_RETRY(read(from_recorder, &state, 1)) == 1)
		;
	if (state == 'e')
		put(STDOUT_FILENO, LEAVE);
	_exit(0);
}

static void leave(void)
{
	if (!entered)
		return;
	entered = false;
	put(STDOUT_FILENO, LEAVE);
	put(to_guardian, "l");
}

static void suspend(int number)
{
	int saved = errno;

	leave();
	raise(SIGSTOP);
	errno = saved;
}

int sf_screen_open(struct sf_error *err)
{
	int ends[2], ret;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return sf_fail_errno(err, "cannot prepare the terminal");
	pid = fork();
	if (!pid) {
		close(ends[1]);
		guard(ends[0]);
	}
	ret = pid < 0 ? sf_fail_errno(err, "cannot prepare the terminal") : 0;
	close(ends[0]);
	if (ret) {
		close(ends[1]);
		return ret;
	}
	guardian = pid;
	to_guardian = ends[1];
	sf_signal_catch(SIGTSTP, suspend);
	return 0;
}

bool sf_screen_is_stale(void)
{
	struct winsize size = size_of(STDOUT_FILENO);

	return !in_background(STDOUT_FILENO) &&
	       (!entered || size.ws_row != drawn.ws_row || size.ws_col != drawn.ws_col);
}

/* Appends the first @width characters of a line, and all its changes of colour. */
static void put_clipped(struct sf_out *out, const char *at, const char *end, unsigned int width)
{
	unsigned int column = 0;
	bool escape = false;

	for (; at < end; at++) {
		escape |= *at == '\033';
		/* The later bytes of a UTF-8 character start with the bits 10. */
		column += !escape && (*at & 0xc0) != 0x80;
		if (escape || column <= width)
			sf_out_char(out, *at);
		escape &= *at != 'm';
	}
}

void sf_screen_draw(const struct sf_out *text)
{
	const char *at = text->data, *end = at + text->len;
	struct sf_out out = { .fd = SF_OUT_MEMORY };
	sf_guard(&lock);

	if (!guardian || in_background(STDOUT_FILENO))
		return;
	if (!entered) {
		put(to_guardian, "e");
		sf_out_str(&out, ENTER);
		entered = true;
	}
	drawn = size_of(STDOUT_FILENO);
	for (unsigned int row = 1; row <= drawn.ws_row; row++) {
		const char *newline = memchr(at, '\n', end - at);

		sf_out_printf(&out, "\033[%uH" ERASE_LINE, row);
		put_clipped(&out, at, newline ?: end, drawn.ws_col);
		at = newline ? newline + 1 : end;
	}
	sf_write_all(STDOUT_FILENO, out.data, out.len);
	sf_out_release(&out);
}

void sf_screen_close(void)
{
	sf_guard(&lock);

	if (!guardian)
		return;
	leave();
	/*
	 * A command that has not been let go still has the pipe, so the guardian sees no end of it.
	 */
	kill(guardian, SIGKILL);
	waitpid(guardian, NULL, 0);
	close(to_guardian);
	guardian = 0;
	sf_write_all(STDERR_FILENO, held.data, held.len);
	sf_out_release(&held);
}
