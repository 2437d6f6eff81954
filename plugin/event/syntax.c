// SPDX-License-Identifier: LGPL-2.1
#include "event/syntax.h"

#include <ctype.h>

#define MAX_TERMS 64
#define SPACES	  " \t\r\n"

static char *trimmed(const char *start, const char *end)
{
	while (start < end && strchr(SPACES, *start))
		start++;
	while (end > start && strchr(SPACES, end[-1]))
		end--;
	return sf_strndup(start, end - start);
}

/* The first of @stops outside single quotes, or the end of @text. */
static const char *find_unquoted(const char *text, const char *stops)
{
	for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++)
		quoted ^= *text == '\'';
	return text;
}

const char *sf_event_number(const char *text, u64 *number)
{
	char *end;

	if (!isdigit((u8)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return errno ? NULL : end;
}

int sf_event_term_number(const struct sf_event_term *term, u64 *number, struct sf_error *err)
{
	const char *end = sf_event_number(term->value ? term->value : "1", number);

	if (!end || *end)
		return sf_fail_usage(err,
				     "%s takes a decimal or 0x number of up to 64 bits, not '%s'",
				     term->name, term->value);
	return 0;
}

static int unquote(char *value, struct sf_error *err)
{
	size_t len = strlen(value);

	if (!strchr(value, '\''))
		return 0;
	if (value[0] != '\'' || strchr(value + 1, '\'') != value + len - 1)
		return sf_fail_usage(err, "the quotes in %s do not enclose the whole value", value);
	memmove(value, value + 1, len - 2);
	value[len - 2] = '\0';
	return 0;
}

static int add_term(struct sf_event_terms *terms, const char *start, const char *end,
		    struct sf_error *err)
{
	const char *equals = memchr(start, '=', end - start);
	struct sf_event_term *term;

	if (terms->count == MAX_TERMS)
		return sf_fail_usage(err, "an event takes at most %d terms", MAX_TERMS);
	term = sf_vec_add(terms);
	term->name = trimmed(start, equals ? equals : end);
	if (!term->name[0])
		return sf_fail_usage(err,
				     "a term has no name; write NAME or NAME=VALUE between commas");
	if (!equals)
		return 0;
	term->value = trimmed(equals + 1, end);
	return unquote(term->value, err);
}

int sf_event_terms_parse(struct sf_event_terms *terms, const char *text, struct sf_error *err)
{
	if (!text[strspn(text, SPACES)])
		return 0;
	for (;;) {
		const char *end = find_unquoted(text, ",");
		int ret = add_term(terms, text, end, err);

		if (ret || !*end)
			return ret;
		text = end + 1;
	}
}

const struct sf_event_term *sf_event_terms_find(const struct sf_event_terms *terms,
						const char *name)
{
	sf_vec_for_each(term, terms)
		if (!strcmp(term->name, name))
			return term;
	return NULL;
}

void sf_event_terms_release(struct sf_event_terms *terms)
{
	sf_vec_for_each(term, terms) {
		free(term->name);
		free(term->value);
	}
	free(terms->at);
	*terms = (struct sf_event_terms){ 0 };
}

/* After a closing slash or brace, where the colon is optional. */
static char *take_modifiers(const char **text)
{
	const char *start = *text + (**text == ':');

	*text = start + strcspn(start, ",{}");
	return trimmed(start, *text);
}

/* Names have colons too, so the last part is cut off only if all its letters are modifiers. */
static char *cut_modifiers(char *head)
{
	char *colon = strrchr(head, ':');

	if (!colon || colon[1 + strspn(colon + 1, SF_EVENT_MODIFIERS)])
		return sf_strdup("");
	*colon = '\0';
	return sf_strdup(colon + 1);
}

/* It has paths and no terms, and the name of a C++ function may have commas. */
static void parse_probe(struct sf_event_words *event, const char **text)
{
	const char *at = *text;

	for (int depth = 0; *at && (depth || !strchr(",}", *at)); at++)
		depth += !!strchr("(<{", *at) - (depth && strchr(")>}", *at));
	event->head = trimmed(*text, at);
	event->text = sf_strdup(event->head);
	event->modifiers = sf_strdup("");
	*text = at;
}

static int parse_event(struct sf_event_words *event, const char **text, struct sf_error *err)
{
	const char *start = *text + strspn(*text, SPACES), *at = start + strcspn(start, ",{}/");

	if (sf_names_probe(start) || sf_after(start, SF_SPAN)) {
		parse_probe(event, text);
		return 0;
	}
	/* A breakpoint's length follows a slash too, but no term starts with a digit. */
	if (!strncmp(start, "mem:", 4) && *at == '/' && isdigit((u8)at[1]))
		at += 1 + strcspn(at + 1, ",{}/");
	event->head = trimmed(start, at);
	if (*at == '/') {
		const char *end = find_unquoted(at + 1, "/");

		if (!*end)
			return sf_fail_usage(err, "'%s' lacks its closing slash; write PMU/TERMS/",
					     start);
		event->term_text = trimmed(at + 1, end);
		at = end + 1;
		event->modifiers = take_modifiers(&at);
	} else {
		event->modifiers = cut_modifiers(event->head);
	}
	if (!event->head[0])
		return sf_fail_usage(err, "an event's name is missing; 'list events' shows them");
	event->text = trimmed(start, at);
	*text = at;
	return event->term_text ? sf_event_terms_parse(&event->terms, event->term_text, err) : 0;
}

static int parse_members(struct sf_group_words *group, const char **text, struct sf_error *err)
{
	do {
		int ret;

		++*text;
		if ((*text)[strspn(*text, SPACES)] == '{')
			return sf_fail_usage(err, "groups do not nest; use one pair of braces");
		ret = parse_event(sf_vec_add(&group->events), text, err);
		if (ret)
			return ret;
	} while (**text == ',');
	if (**text != '}')
		return sf_fail_usage(err, "a group lacks its closing brace; write '{EVENT,EVENT}'");
	++*text;
	group->modifiers = take_modifiers(text);
	return 0;
}

int sf_group_words_parse(struct sf_group_words *group, const char **text, struct sf_error *err)
{
	/* perf lets a name, which it does not use, stand before the brace. */
	const char *brace = *text + strcspn(*text, ",{}/:");
	int ret;

	if (*brace == '{') {
		*text = brace;
		ret = parse_members(group, text, err);
	} else {
		ret = parse_event(sf_vec_add(&group->events), text, err);
	}
	if (!ret && **text && **text != ',')
		return sf_fail_usage(err, "unexpected '%s'; put a comma between events", *text);
	return ret;
}

void sf_group_words_release(struct sf_group_words *group)
{
	sf_vec_for_each(event, &group->events) {
		free(event->text);
		free(event->head);
		free(event->term_text);
		free(event->modifiers);
		sf_event_terms_release(&event->terms);
	}
	free(group->events.at);
	free(group->modifiers);
	*group = (struct sf_group_words){ 0 };
}
