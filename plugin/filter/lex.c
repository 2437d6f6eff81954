// SPDX-License-Identifier: LGPL-2.1
#include <ctype.h>

#include "filter/syntax.h"
#include "filter/words.h"
#include "utf8.h"

/*
 * White space, with what pasted text brings: the byte order mark, and no-break, thin and zero-width
 * spaces.
 */
static const char *const spaces[] = {
	" ",	    "\t",	    "\n",	    "\r",	    "\f", "\v", "\xef\xbb\xbf",
	"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x8b", NULL,
};

/* A string may open and close with any quotes of one row. The last two rows are curly quotes. */
static const char *const quotes[][4] = {
	{ "\"" },
	{ "'" },
	{ "\xe2\x80\x9c", "\xe2\x80\x9d", "\xe2\x80\x9e" },
	{ "\xe2\x80\x98", "\xe2\x80\x99", "\xe2\x80\x9a" },
};

/* What people type in place of an operator. */
static const struct {
	const char *typed;
	const char *hint;
} slips[] = {
	{ "=~", "write ~ and a pattern such as \"post*\"; there are no regular expressions" },
	{ "=>", "write >=" },
	{ "=<", "write <=" },
	{ "=", "write == to compare" },
	{ "|", "write || for \"or\"" },
	{ "&", "write && for \"and\"" },
	{ ";", "write && or a comma for \"and\"" },
	{ "\xe2\x89\xa0", "write !=" },
	{ "\xe2\x89\xa4", "write <=" },
	{ "\xe2\x89\xa5", "write >=" },
	{ "\xe2\x80\xa6", "write two full stops for a range" },
	{ "\xe2\x80\x93", "this is a dash; write a hyphen" },
	{ "\xe2\x80\x94", "this is a dash; write a hyphen" },
};

static size_t prefix_among(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*text == **prefixes && !strncmp(text, *prefixes, strlen(*prefixes)))
			return strlen(*prefixes);
	return 0;
}

static const char *const *opening_quote(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(quotes); i++)
		if (prefix_among(text, quotes[i]))
			return quotes[i];
	return NULL;
}

static bool is_name_char(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

static const char *skip_spaces(const char *at)
{
	while (prefix_among(at, spaces))
		at += prefix_among(at, spaces);
	return at;
}

/* Makes what lies before @end the last token. */
static void advance(struct sf_lexer *lexer, const char *end)
{
	lexer->last = (struct sf_span){ lexer->source, lexer->at, end };
	for (end = skip_spaces(end); *end == '#';)
		end = skip_spaces(end + strcspn(end, "\r\n"));
	lexer->at = end;
}

void sf_lex_start(struct sf_lexer *lexer, const struct sf_filter_text *source)
{
	*lexer = (struct sf_lexer){ .source = source, .at = source->text };
	advance(lexer, lexer->at);
}

bool sf_lex_take(struct sf_lexer *lexer, const char *token)
{
	size_t len = strlen(token);

	if (strncasecmp(lexer->at, token, len) != 0 ||
	    (is_name_char(token[len - 1]) && is_name_char(lexer->at[len])))
		return false;
	advance(lexer, lexer->at + len);
	return true;
}

static void take_bare(struct sf_lexer *lexer, const char *end, struct sf_token *token)
{
	token->text = sf_strndup(lexer->at, end - lexer->at);
	advance(lexer, end);
	token->span = lexer->last;
}

bool sf_lex_name(struct sf_lexer *lexer, struct sf_token *token)
{
	const char *end = lexer->at;

	if (!is_name_char(*end) || isdigit(*end))
		return false;
	while (is_name_char(*end) || *end == '.')
		end++;
	take_bare(lexer, end, token);
	return true;
}

int sf_lex_expected(const struct sf_lexer *lexer, const char *what, const char *hint,
		    struct sf_error *err)
{
	struct sf_span span = { lexer->source, lexer->at, lexer->at };
	size_t len;

	if (!*lexer->at) {
		span.start = span.end = lexer->last.end;
		return sf_span_fail(&span, err, hint, "the filter ends where %s should be", what);
	}
	len = sf_printable_length(span.start, strnlen(span.start, 4));
	while (is_name_char(*span.start) && is_name_char(span.start[len]) && len < 64)
		len++;
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++) {
		if (strncmp(span.start, slips[i].typed, strlen(slips[i].typed)) != 0 ||
		    (len == 1 && span.start[1] == *span.start))
			continue;
		hint = slips[i].hint;
		len = strlen(slips[i].typed);
		break;
	}
	span.end += len ?: 1;
	if (!len)
		return sf_span_fail(&span, err,
				    "a filter is UTF-8 text; in quotes, \\xNN is any byte",
				    "expected %s, not the byte 0x%02x", what, (u8)*span.start);
	return sf_span_fail(&span, err, hint, "expected %s, not '%.*s'", what, (int)len,
			    span.start);
}

/*
 * Returns the length of the escape at @at, or 0. Other backslashes stand for themselves, since
 * patterns have \* and systemd's cgroups have \x2d.
 */
static size_t read_escape(const char *at, char *byte)
{
	char digits[3] = { 0 };

	if (at[0] != '\\')
		return 0;
	if (at[1] == '\\' || at[1] == '"') {
		*byte = at[1];
		return 2;
	}
	if (at[1] != 'x' || !isxdigit((u8)at[2]) || !isxdigit((u8)at[3]))
		return 0;
	*byte = (char)strtoul(memcpy(digits, at + 2, 2), NULL, 16);
	return *byte && !sf_printable_length(byte, 1) ? 4 : 0;
}

static int take_string(struct sf_lexer *lexer, const char *const *family, struct sf_token *token,
		       struct sf_error *err)
{
	const char *at = lexer->at + prefix_among(lexer->at, family);
	struct sf_out out;

	sf_out_init(&out, SF_OUT_MEMORY);
	while (*at && *at != '\n' && *at != '\r' && !prefix_among(at, family)) {
		char byte;
		size_t len = read_escape(at, &byte);

		sf_out_bytes(&out, len ? &byte : at, 1);
		at += len ?: 1;
	}
	token->text = sf_out_take(&out);
	token->quoted = true;
	advance(lexer, at + prefix_among(at, family));
	token->span = lexer->last;
	if (!prefix_among(at, family))
		return sf_span_fail(&token->span, err, NULL, "this string has no closing quote");
	return 0;
}

/* Where a constant without quotes ends. */
static const char *bare_end(const char *start, const struct sf_field *field, bool in_range)
{
	bool digit = isdigit((u8)start[*start == '-']);
	bool text = field ? sf_field_is_text(field) : !digit;
	bool dots = in_range && !text;
	bool hyphen = dots && (digit || sf_field_has_words(field));
	/* perf takes almost anything for a cgroup's path. */
	const char *stops = field && field->type == SF_TYPE_CGROUP ? ",(){}" : ",(){}=<>!~&|;";
	const char *at = start;

	for (size_t len; (len = sf_utf8_length(at, strnlen(at, 4))); at += len)
		if (sf_is_control(sf_utf8_code_point(at, len)) || strchr(stops, *at) ||
		    prefix_among(at, spaces) || opening_quote(at) || !strncmp(at, "&&", 2) ||
		    !strncmp(at, "||", 2) || (at > start && *at == '#' && !text) ||
		    (dots && !strncmp(at, "..", 2)) || (hyphen && at > start && *at == '-'))
			break;
	return at;
}

/* Extends "5" over the unit in "5 ms". */
static const char *past_unit(const char *start, const char *end, const struct sf_field *field)
{
	sf_cleanup(free) char *longer = NULL;
	const char *unit_end = end + 1;
	u64 value;

	if (!field || *end != ' ')
		return end;
	while (isalpha((u8)*unit_end))
		unit_end++;
	longer = sf_strndup(start, unit_end - start);
	return unit_end > end + 1 && !sf_number_parse(field->type, longer, &value) ? unit_end : end;
}

static int expected_value(const struct sf_lexer *lexer, const struct sf_field *field,
			  struct sf_error *err)
{
	sf_cleanup(free) char *hint = field ? sf_field_takes(field) : NULL;

	return sf_lex_expected(lexer, "a value", hint, err);
}

int sf_lex_value(struct sf_lexer *lexer, const struct sf_field *field, bool in_range,
		 struct sf_token *token, struct sf_error *err)
{
	const char *next = skip_spaces(lexer->last.end);
	const char *const *family;
	const char *end;
	int ret = 0;

	/* In an exception's name, such as #PF, the # does not start a comment. */
	if (field && field->type == SF_TYPE_VECTOR && *next == '#' && isalpha((u8)next[1]))
		lexer->at = next + 1;
	family = opening_quote(lexer->at);
	if (family) {
		ret = take_string(lexer, family, token, err);
	} else {
		end = bare_end(lexer->at, field, in_range);
		if (end == lexer->at)
			return expected_value(lexer, field, err);
		take_bare(lexer, past_unit(lexer->at, end, field), token);
	}
	if (!ret && strlen(token->text) > SF_FILTER_MAX_WORD)
		return sf_span_fail(&token->span, err, NULL,
				    "this value is longer than the limit of %d bytes",
				    SF_FILTER_MAX_WORD);
	return ret;
}
