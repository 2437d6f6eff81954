// SPDX-License-Identifier: LGPL-2.1
#include "filter/forms.h"

#include <ctype.h>

#define CLONE	  " [clone ."
#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR  "operator"

struct text {
	const char *at;
	size_t len;
};

/* What follows the dot in the name of a copy or a part, and whether a number must follow that. */
static const struct {
	const char *word;
	bool numbered;
} clones[] = {
	{ "cold" },	    { "localalias" },	     { "abi0" },	   { "part", true },
	{ "isra", true },   { "constprop", true },   { "lto_priv", true }, { "llvm", true },
	{ "__uniq", true }, { "specialized", true }, { "_omp_fn", true },  { "clone", true },
};

static const char *const libc_prefixes[] = { "__GI_", "__libc_", "___" };

/* glibc picks one of several __NAME_VARIANT for the processor. */
static const char *const libc_variants[] = {
	"_sse", "_ssse3", "_avx", "_evex", "_erms", "_fma", "_generic", "_simd", "_asimd", "_sve",
};

static bool starts_with(struct text text, const char *prefix)
{
	return text.len >= strlen(prefix) && !memcmp(text.at, prefix, strlen(prefix));
}

static struct text from(struct text text, size_t start)
{
	return (struct text){ text.at + start, text.len - start };
}

static bool is_word_char(char c)
{
	return isalnum((u8)c) || c == '_';
}

/* Each of these takes one thing off @text, and returns whether it was there. */

static bool strip_version(struct text *text)
{
	const char *mark = memchr(text->at, '@', text->len), *end = text->at + text->len;

	/* A stub is not the function. */
	if (!mark || (end - mark >= 4 && !memcmp(end - 4, "@plt", 4)))
		return false;
	for (const char *at = mark; at < end; at++)
		if (!is_word_char(*at) && !strchr("@.-", *at))
			return false;
	text->len = mark - text->at;
	return true;
}

static bool strip_clone(struct text *text)
{
	const char *end = text->at + text->len, *dot = memrchr(text->at, '.', text->len);
	bool numbered = dot && dot + 1 < end && isdigit((u8)dot[1]);

	if (dot && end[-1] == ']') {
		dot = memmem(text->at, text->len, CLONE, strlen(CLONE));
		text->len = dot ? (size_t)(dot - text->at) : text->len;
		return dot;
	}
	if (numbered) {
		end = dot;
		dot = memrchr(text->at, '.', end - text->at);
	}
	for (size_t i = 0; dot && i < ARRAY_SIZE(clones); i++) {
		if (numbered < clones[i].numbered ||
		    (size_t)(end - dot - 1) != strlen(clones[i].word) ||
		    !starts_with(from(*text, dot + 1 - text->at), clones[i].word))
			continue;
		text->len = dot - text->at;
		return true;
	}
	return false;
}

static bool strip_libc(struct text *text)
{
	if (!starts_with(*text, "__"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(libc_prefixes); i++) {
		if (!starts_with(*text, libc_prefixes[i]))
			continue;
		*text = from(*text, strlen(libc_prefixes[i]));
		return true;
	}
	/* Only its string and math functions have variants, and no underscore is in their names. */
	for (size_t end = 2; end < text->len; end++) {
		if (text->at[end] != '_')
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(libc_variants); i++) {
			if (!starts_with(from(*text, end), libc_variants[i]))
				continue;
			*text = (struct text){ text->at + 2, end - 2 };
			return true;
		}
		break;
	}
	return false;
}

/* With them go the qualifiers that follow, such as "const &". */
static bool strip_parameters(struct text *text)
{
	const char *at = memrchr(text->at, ')', text->len);
	size_t depth = 0;

	if (!at || (at + 1 < text->at + text->len && at[1] != ' '))
		return false;
	for (; at > text->at; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		text->len = at - text->at;
		return true;
	}
	return false;
}

/* From there on, brackets and spaces are part of the name. */
static bool is_operator(struct text text, size_t at)
{
	size_t end = at + strlen(OPERATOR);

	return (!at || !is_word_char(text.at[at - 1])) && starts_with(from(text, at), OPERATOR) &&
	       end < text.len && !is_word_char(text.at[end]);
}

static int nesting(char c)
{
	return !!strchr("<([{", c) - !!strchr(">)]}", c);
}

/* The name of a function template starts with its return type. */
static bool strip_return_type(struct text *text)
{
	size_t start = 0;
	int depth = 0;

	for (size_t i = 0; i < text->len && (depth || !is_operator(*text, i)); i++) {
		depth += nesting(text->at[i]);
		if (!depth && text->at[i] == ' ')
			start = i + 1;
	}
	*text = from(*text, start);
	return start;
}

/* Writes it to @room without template arguments, ABI tags and anonymous namespaces. */
static bool strip_arguments(struct text *text, char *room)
{
	size_t len = 0, i = 0;
	int depth = 0;

	while (i < text->len && (depth || !is_operator(*text, i))) {
		char c = text->at[i];

		if (!depth && starts_with(from(*text, i), ANONYMOUS)) {
			i += strlen(ANONYMOUS);
			continue;
		}
		depth += c == '<' || c == '[';
		if (!depth)
			room[len++] = c;
		depth -= depth && (c == '>' || c == ']');
		i++;
	}
	if (len == i)
		return false;
	memcpy(room + len, text->at + i, text->len - i);
	*text = (struct text){ room, len + text->len - i };
	return true;
}

bool sf_forms_are_parts(const char *name, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (name[i] == '<' || name[i] == '[' || name[i] == '(')
			return false;
	return true;
}

bool sf_function_forms(const char *name, size_t len, sf_form_fn *visit, void *context)
{
	sf_cleanup(free) char *room = NULL;
	struct text text = { name, len };

	do {
		if (visit(context, text.at, text.len))
			return true;
	} while (strip_version(&text) || strip_clone(&text) || strip_libc(&text));
	if (strip_parameters(&text) &&
	    (visit(context, text.at, text.len) ||
	     (strip_return_type(&text) && visit(context, text.at, text.len))))
		return true;
	if (sf_forms_are_parts(text.at, text.len))
		return false;
	room = sf_alloc(text.len, 1);
	return strip_arguments(&text, room) && visit(context, text.at, text.len);
}
