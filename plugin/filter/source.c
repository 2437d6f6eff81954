// SPDX-License-Identifier: LGPL-2.1
/* Where a filter's text comes from, and errors that point into it. */
#include <stdarg.h>

#include "base/file.h"
#include "filter/syntax.h"
#include "utf8.h"

/* How much of a long line is shown on each side of the caret, in bytes. */
#define CONTEXT 100

static int too_long(struct sf_error *err)
{
	return sf_fail_usage(err, "the filter is longer than the limit of %d KiB",
			     SF_FILTER_MAX_BYTES / 1024);
}

/* A filter is parsed again for each event, and a pipe gives its text only once. */
static SF_VEC(struct sf_filter_text) files;

static int read_file(struct sf_filter_text *source, const char *path, struct sf_error *err)
{
	size_t len;
	int ret;

	source->path = sf_strdup(path);
	sf_vec_for_each(file, &files) {
		if (!strcmp(file->path, path)) {
			source->text = sf_strdup(file->text);
			return 0;
		}
	}
	ret = sf_read_file(path, SF_FILTER_MAX_BYTES, &source->text, &len);
	if (ret == -EFBIG)
		return too_long(err);
	if (ret)
		return sf_fail_usage(err, "cannot read the filter file '%s': %s", path,
				     strerror(-ret));
	if (!strncmp(source->text, "\xff\xfe", 2) || !strncmp(source->text, "\xfe\xff", 2))
		return sf_fail_usage(err, "%s is in UTF-16 or UTF-32; save it as UTF-8", path);
	if (strlen(source->text) != len)
		return sf_fail_usage(
			err,
			"%s holds zero bytes, so it is binary or UTF-16; a filter file is UTF-8 text",
			path);
	*sf_vec_add(&files) =
		(struct sf_filter_text){ .path = sf_strdup(path), .text = sf_strdup(source->text) };
	return 0;
}

int sf_filter_text_load(struct sf_filter_text *source, const char *argument, struct sf_error *err)
{
	if (*argument == '@')
		return read_file(source, argument + 1, err);
	if (strlen(argument) > SF_FILTER_MAX_BYTES)
		return too_long(err);
	source->text = sf_strdup(argument);
	return 0;
}

static bool ends_line(char c)
{
	return !c || c == '\n' || c == '\r';
}

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

/* Prints one column for each character, so that a caret lines up. Returns their number. */
static size_t print_columns(struct sf_out *out, const char *text, const char *end)
{
	size_t columns = 0;

	for (; text < end; columns++) {
		size_t len = sf_printable_length(text, end - text);

		if (len)
			sf_out_bytes(out, text, len);
		else
			sf_out_char(out, *text == '\t' ? ' ' : '?');
		text += len ?: 1;
	}
	return columns;
}

static void print_caret(struct sf_out *out, const struct sf_span *span)
{
	const char *text = span->source->text, *from = span->start, *to = span->start, *marked;
	size_t indent = 2, width;

	if (!strncmp(text, "\xef\xbb\xbf", 3) && from >= text + 3)
		text += 3;
	while (from > text && !ends_line(from[-1]) && span->start - from < CONTEXT)
		from--;
	while (from < span->start && continues_character(*from))
		from++;
	while (!ends_line(*to) && to - span->start < CONTEXT)
		to++;
	while (to > span->start && continues_character(*to))
		to--;
	marked = sf_min(span->end, to);

	sf_out_str(out, "\n  ");
	if (from > text && !ends_line(from[-1])) {
		sf_out_str(out, "...");
		indent += 3;
	}
	indent += print_columns(out, from, span->start);
	width = print_columns(out, span->start, marked);
	print_columns(out, marked, to);
	sf_out_printf(out, "%s\n%*s^", ends_line(*to) ? "" : "...", (int)indent, "");
	while (width-- > 1)
		sf_out_char(out, '~');
}

static unsigned int line_number(const struct sf_span *span)
{
	unsigned int line = 1;

	for (const char *at = span->source->text; at < span->start; at++)
		line += *at == '\n' || (*at == '\r' && at[1] != '\n');
	return line;
}

void sf_span_error(const struct sf_span *span, struct sf_error *err, const char *hint,
		   const char *fmt, ...)
{
	sf_cleanup(free) char *text = NULL;
	char message[512];
	struct sf_out out;
	va_list args;

	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);

	sf_out_init(&out, SF_OUT_MEMORY);
	if (span->source->path)
		sf_out_printf(&out, "%s:%u: ", span->source->path, line_number(span));
	sf_out_text(&out, message, strlen(message));
	print_caret(&out, span);
	if (hint)
		sf_out_printf(&out, "\n%s", hint);
	text = sf_out_take(&out);
	sf_error_set(err, true, "%s", text);
}
