// SPDX-License-Identifier: LGPL-2.1
#include "output/report/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/screen.h"

#define SHELL_NOT_FOUND 127

bool sf_terminal_has_color(void)
{
	const char *no_color = getenv("NO_COLOR");

	return sf_screen_is_capable(STDOUT_FILENO) && !(no_color && *no_color);
}

void sf_terminal_measure(struct sf_report_options *options)
{
	struct winsize size = { 0 };

	if (!options->json)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	options->width = size.ws_col;
	options->height = size.ws_row;
}

static bool fits_on_screen(const struct sf_out *text)
{
	struct winsize size;
	size_t lines = 0;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return false;
	for (size_t i = 0; i < text->len && lines < size.ws_row; i++)
		lines += text->data[i] == '\n';
	return lines < size.ws_row;
}

/* Returns whether there was a pager to run. */
static bool run_pager(const struct sf_out *text)
{
	const char *command = getenv("PAGER");
	sighandler_t on_pipe, on_interrupt;
	FILE *pager;
	int status;

	if (!command)
		command = "command -v less >/dev/null || exit 127; exec less";
	if (!*command)
		return false;
	/* Pass colour through, scroll wide rows sideways, and leave the report on the screen. */
	setenv("LESS", "FRSX", 0);
	pager = popen(command, "we"); /* NOLINT(cert-env33-c): PAGER is a shell command */
	if (!pager)
		return false;
	/* The user may quit before the end, and Ctrl-C is the pager's to handle. */
	on_pipe = signal(SIGPIPE, SIG_IGN);
	on_interrupt = signal(SIGINT, SIG_IGN);
	sf_write_all(fileno(pager), text->data, text->len);
	status = pclose(pager);
	signal(SIGINT, on_interrupt);
	signal(SIGPIPE, on_pipe);
	return !WIFEXITED(status) || WEXITSTATUS(status) != SHELL_NOT_FOUND;
}

int sf_terminal_page(const struct sf_out *text, struct sf_error *err)
{
	int ret;

	if (!text->len ||
	    (sf_screen_is_capable(STDOUT_FILENO) && !fits_on_screen(text) && run_pager(text)))
		return 0;
	ret = sf_write_all(STDOUT_FILENO, text->data, text->len);
	return ret ? sf_fail(err, ret, "cannot write standard output: %s", strerror(-ret)) : 0;
}
