/* SPDX-License-Identifier: LGPL-2.1 */
/* Splits an -e argument into groups, events, terms and modifiers. Looks no name up. */
#ifndef SF_EVENT_SYNTAX_H
#define SF_EVENT_SYNTAX_H

#include "base/error.h"

#define SF_EVENT_MODIFIERS "ukhIGHpPDeWSbR"

#define SF_UPROBE "uprobe:"
#define SF_USDT	  "usdt:"
#define SF_KPROBE "kprobe:"
#define SF_SPAN	  "span:"

/* What follows @prefix, or NULL if @text does not start with it. */
static inline const char *sf_after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static inline bool sf_names_probe(const char *text)
{
	return sf_after(text, SF_UPROBE) || sf_after(text, SF_USDT) || sf_after(text, SF_KPROBE);
}

struct sf_event_term {
	char *name;
	char *value; /* NULL without "=" */
};

struct sf_event_terms {
	struct sf_event_term *at;
	size_t count;
	size_t room;
};

/* HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS. */
struct sf_event_words {
	char *text;	 /* all of it */
	char *head;	 /* "cycles", "sched:*", "mem:0x1000/8:w", or a PMU */
	char *term_text; /* NULL without slashes */
	struct sf_event_terms terms;
	char *modifiers;
};

/* One event, or those between braces. */
struct sf_group_words {
	SF_VEC(struct sf_event_words) events;
	char *modifiers; /* NULL without braces */
};

/* Reads what is at *@text, up to a comma between events or the end, and leaves *@text there. */
int sf_group_words_parse(struct sf_group_words *group, const char **text, struct sf_error *err);
void sf_group_words_release(struct sf_group_words *group);

/* Appends the terms of "a=1,b,name='x,y'". */
int sf_event_terms_parse(struct sf_event_terms *terms, const char *text, struct sf_error *err);
const struct sf_event_term *sf_event_terms_find(const struct sf_event_terms *terms,
						const char *name);
void sf_event_terms_release(struct sf_event_terms *terms);

/* A decimal or 0x number at the start of @text. Returns what follows it, or NULL. */
const char *sf_event_number(const char *text, u64 *number);
/* The term's value, which is 1 if it has none. */
int sf_event_term_number(const struct sf_event_term *term, u64 *number, struct sf_error *err);

#endif
