// SPDX-License-Identifier: LGPL-2.1
/* list: the events, a file's probes, the filter's fields, and what this kernel and user can do. */
#include <fnmatch.h>

#include "base/json.h"
#include "cmd/list-features.h"
#include "cmd/verbs.h"
#include "event/catalog.h"
#include "filter/show.h"
#include "model/fields.h"
#include "output/report/terminal.h"
#include "probe/probes.h"

#define NAME_WIDTH 34

struct request {
	const char *pattern; /* for events and probes; or NULL */
	struct sf_catalog probes;
	bool json;
};

static bool is_wanted(const struct sf_catalog_entry *entry, const char *pattern)
{
	return !pattern || !strcmp(entry->kind, pattern) || strcasestr(entry->name, pattern) ||
	       !fnmatch(pattern, entry->name, FNM_CASEFOLD);
}

static void print_event_json(struct sf_json *json, const struct sf_catalog_entry *entry)
{
	sf_json_newline(json);
	sf_json_begin(json, NULL, '{');
	sf_json_str(json, "name", entry->name);
	sf_json_word(json, "kind", entry->kind);
	sf_json_str(json, "description", entry->description);
	sf_json_end(json, '}');
}

static void print_event(struct sf_out *out, const struct sf_catalog_entry *entry,
			const struct sf_catalog_entry *previous)
{
	int len = (int)strlen(entry->name);

	if (!previous || strcmp(previous->kind, entry->kind) != 0)
		sf_out_printf(out, "%s%s events:\n", previous ? "\n" : "", entry->kind);
	sf_out_str(out, "  ");
	sf_out_text(out, entry->name, len);
	if (entry->description) {
		sf_out_printf(out, "%*s", sf_max(NAME_WIDTH - len, 2), "");
		sf_out_text(out, entry->description, strlen(entry->description));
	}
	sf_out_char(out, '\n');
}

static void print_catalog(struct sf_out *out, const struct sf_catalog *catalog,
			  const struct request *request)
{
	const struct sf_catalog_entry *previous = NULL;
	struct sf_json json = { out, .spaced = true };

	if (request->json)
		sf_json_begin(&json, NULL, '[');
	sf_vec_for_each(entry, catalog) {
		if (!is_wanted(entry, request->pattern))
			continue;
		if (request->json)
			print_event_json(&json, entry);
		else
			print_event(out, entry, previous);
		previous = entry;
	}
	if (request->json)
		sf_json_end(&json, ']');
	if (!previous && request->pattern)
		sf_note("no event matches '%s'", request->pattern);
}

static void list_events(struct sf_out *out, const struct request *request)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog catalog = { 0 };
	struct sf_error err = { 0 };

	sf_catalog_fill(&catalog);
	if (sf_catalog_add_tracepoints(&catalog, &err))
		sf_note("%s", err.text);
	print_catalog(out, &catalog, request);
}

static void list_probes(struct sf_out *out, const struct request *request)
{
	print_catalog(out, &request->probes, request);
	if (!request->probes.count)
		sf_note("the file has no USDT probes and names no functions; install its debug symbols");
}

static void list_fields(struct sf_out *out, const struct request *request)
{
	sf_filter_list_fields(out, request->json);
}

static void list_features(struct sf_out *out, const struct request *request)
{
	sf_features_list(out, request->json);
}

static const struct topic {
	const char *name;
	void (*list)(struct sf_out *out, const struct request *request);
} topics[] = {
	{ "events", list_events },
	{ "fields", list_fields },
	{ "features", list_features },
};

static void print_topics_json(struct sf_out *out, const struct topic *first, size_t count,
			      const struct request *request)
{
	struct sf_json json = { out, .spaced = true };

	sf_json_begin(&json, NULL, '{');
	for (size_t i = 0; i < count; i++) {
		if (i)
			sf_json_newline(&json);
		first[i].list(sf_json_value(&json, first[i].name), request);
	}
	sf_json_end(&json, '}');
	sf_out_char(out, '\n');
}

static int print_topics(const struct topic *first, size_t count, const struct request *request,
			struct sf_error *err)
{
	bool page = !request->json && isatty(STDOUT_FILENO);
	struct sf_out out;
	int ret;

	sf_out_init(&out, page ? SF_OUT_MEMORY : STDOUT_FILENO);
	if (request->json) {
		print_topics_json(&out, first, count, request);
	} else {
		for (size_t i = 0; i < count; i++) {
			sf_out_str(&out, i ? "\n" : "");
			first[i].list(&out, request);
		}
	}
	ret = page ? sf_terminal_page(&out, err) : sf_out_finish(&out, "standard output", err);
	sf_out_release(&out);
	return ret;
}

static int print_probes(char **word, struct request *request, struct sf_error *err)
{
	int ret;

	if (!word[0])
		return sf_fail_usage(err, "name a program or a library, as in 'list probes libc'");
	if (word[1] && word[2])
		return sf_fail_usage(err, "unexpected argument '%s'; see --help", word[2]);
	request->pattern = word[1];
	ret = sf_catalog_add_probes(&request->probes, word[0], err) ?:
		      print_topics(&(struct topic){ "probes", list_probes }, 1, request, err);
	sf_catalog_release(&request->probes);
	return ret;
}

static int run(int argc, char **argv, struct sf_error *err)
{
	const struct topic *topic = topics;
	struct request request = { 0 };
	/* clang-format off */
	const struct sf_option rows[] = {
		{ .help = "usage: trace-cmd sample-filter list [events [PATTERN] | probes FILE [PATTERN] | fields | features] [--json]\n" },
		{ .arg = "events",
		  .help = "what -e takes here; PATTERN is a kind, a glob or part of a name" },
		{ .arg = "probes", .help = "the USDT probes and functions of a program or a library" },
		{ .arg = "fields", .help = "what a filter can test" },
		{ .arg = "features",
		  .help = "what this kernel and user can do, and what would unlock the rest" },
		{ 0, "json", NULL, "print one JSON object", .set = &request.json },
		{ 0 },
	};
	/* clang-format on */
	struct sf_options table = { rows, .width = 10 };
	int ret = sf_options_parse(&table, argc, argv, err);
	char **word = table.operands;

	if (ret)
		return ret;
	if (!*word)
		return print_topics(topics, ARRAY_SIZE(topics), &request, err);
	if (!strcmp(*word, "probes") || strchr(*word, '/'))
		return print_probes(word + !strchr(*word, '/'), &request, err);
	while (strcmp(topic->name, *word) != 0)
		if (++topic == topics + ARRAY_SIZE(topics))
			return sf_fail_usage(
				err, "cannot list '%s'; choose events, probes, fields or features",
				*word);
	if (*++word && topic->list == list_events)
		request.pattern = *word++;
	if (*word)
		return sf_fail_usage(err, "unexpected argument '%s'; see --help", *word);
	return print_topics(topic, 1, &request, err);
}

const struct sf_verb sf_verb_list = {
	.name = "list",
	.summary = "show the events, probes, the filter's fields, and what works here",
	.run = run,
};
