// SPDX-License-Identifier: LGPL-2.1
#include "base/error.h"

#include <stdarg.h>

#include "base/screen.h"

static bool notes_muted;

void sf_error_set(struct sf_error *err, bool usage, const char *fmt, ...)
{
	char text[sizeof(err->text)];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	memcpy(err->text, text, strlen(text) + 1);
	err->usage = usage;
}

static void print_message(const char *heading, const char *text)
{
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	sf_out_str(&out, heading);
	do {
		size_t len = strcspn(text, "\n");

		sf_out_text(&out, text, len);
		sf_out_char(&out, '\n');
		text += len + (text[len] == '\n');
	} while (*text);
	sf_screen_message(&out);
	sf_out_release(&out);
}

int sf_error_report(const struct sf_error *err)
{
	print_message("error: ", err->text);
	return err->usage ? 2 : 1;
}

static sf_printf_like(2, 0) void print_notice(const char *heading, const char *fmt, va_list args)
{
	char text[4096];

	vsnprintf(text, sizeof(text), fmt, args);
	print_message(heading, text);
}

void sf_warn(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_notice("warning: ", fmt, args);
	va_end(args);
}

void sf_note(const char *fmt, ...)
{
	va_list args;

	if (notes_muted)
		return;
	va_start(args, fmt);
	print_notice("note: ", fmt, args);
	va_end(args);
}

void sf_set_quiet(bool quiet)
{
	notes_muted = quiet;
}
