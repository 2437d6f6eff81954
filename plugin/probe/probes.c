// SPDX-License-Identifier: LGPL-2.1
/* The syntax of probes and spans. */
#include <ctype.h>

#include "probe/internal.h"

enum place {
	AT_FUNCTION,
	AT_USDT,
	AROUND_CALL,
};

struct finder {
	struct sf_probes *probes;
	const struct sf_probe_scope *scope;
	bool for_span;
};

static int find_in_image(const struct finder *finder, struct sf_image *image, const char *name,
			 enum place place, struct sf_error *err)
{
	int ret;

	if (finder->for_span && image->is_go)
		return sf_fail(
			err, -EOPNOTSUPP,
			"%s is a Go program, whose goroutines change threads, and a span lies on one thread; count its calls with -e uprobe:, or sample them with -g --filter 'stack == %s'",
			image->path, name);
	if (place == AT_USDT)
		ret = sf_usdt_probes(finder->probes, image, name, err);
	else
		ret = sf_function_probes(finder->probes, image, name, place == AROUND_CALL, err);
	*sf_vec_add(&finder->probes->fds) = image->fd;
	image->fd = -1;
	return ret;
}

/* @text is PATH:NAME. */
static int find_in_file(const struct finder *finder, const char *text, enum place place,
			struct sf_error *err)
{
	static const char *const forms[] = {
		[AT_FUNCTION] = SF_UPROBE "PATH:FUNCTION",
		[AT_USDT] = SF_USDT "PATH:[PROVIDER:]NAME",
		[AROUND_CALL] = "PATH:FUNCTION, or START..END",
	};
	size_t len = strcspn(text, ":");
	sf_cleanup(free) char *path = sf_strndup(text, len);
	sf_cleanup(sf_image_release) struct sf_image image = { 0 };

	if (!len || !text[len] || !text[len + 1] || text[len + 1] == ':')
		return sf_fail_usage(err, "write %s", forms[place]);
	return sf_image_open(&image, path, finder->scope, err) ?:
		       find_in_image(finder, &image, text + len + 1, place, err);
}

static int find_probe(const struct finder *finder, const char *text, struct sf_error *err)
{
	if (sf_after(text, SF_UPROBE))
		return find_in_file(finder, sf_after(text, SF_UPROBE), AT_FUNCTION, err);
	if (sf_after(text, SF_USDT))
		return find_in_file(finder, sf_after(text, SF_USDT), AT_USDT, err);
	if (sf_after(text, SF_KPROBE))
		return sf_kernel_probe(finder->probes, sf_after(text, SF_KPROBE), err);
	return sf_tracepoint_probe(finder->probes, text, err);
}

static bool is_same_place(const struct sf_probe *a, const struct sf_probe *b)
{
	return a->type == b->type && a->offset == b->offset && !strcmp(a->name, b->name);
}

/* The kernel runs two programs at one place in no known order, so one does the work of both. */
static void merge_last(struct sf_probes *probes, size_t first)
{
	for (size_t i = probes->all.count; i-- > first;) {
		struct sf_probe *probe = &probes->all.at[i], *other = probes->all.at;

		while (!is_same_place(other, probe))
			other++;
		if (other == probe)
			continue;
		other->config.ends = true;
		free(probe->name);
		*probe = probes->all.at[--probes->all.count];
	}
}

static int find_edge(const struct finder *finder, const char *text, bool starts,
		     struct sf_error *err)
{
	struct sf_probes *probes = finder->probes;
	size_t first = probes->all.count;
	int ret = *text ? find_probe(finder, text, err) :
			  sf_fail_usage(err, "write START..END, or START..END|END");

	for (size_t i = first; i < probes->all.count; i++) {
		struct sf_probe_config *config = &probes->all.at[i].config;

		config->starts = starts;
		config->ends = !starts;
		if (starts)
			config->retval = (struct sf_fetch){ 0 };
		else
			memset(config->args, 0, sizeof(config->args));
	}
	merge_last(probes, first);
	return ret;
}

/* The two dots between START and END, and not those of a path; or NULL. */
static char *find_dots(char *text)
{
	char *dots = text;

	while ((dots = strstr(dots, "..")) && (dots[2] == '/' || !memchr(text, ':', dots - text)))
		dots += 2;
	return dots;
}

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && isspace((u8)text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, " \t\r\n");
}

static int find_span(const struct finder *finder, const char *typed, struct sf_error *err)
{
	sf_cleanup(free) char *text = sf_strdup(typed);
	char *ends = find_dots(text);
	int ret;

	if (!ends && (sf_after(text, SF_USDT) || sf_after(text, SF_KPROBE)))
		return sf_fail_usage(err, "this probe has no end of its own; write START..END");
	if (!ends)
		return find_in_file(finder, sf_after(text, SF_UPROBE) ?: text, AROUND_CALL, err);
	*ends = '\0';
	ends += strlen("..");
	ret = find_edge(finder, trim(text), true, err);
	while (!ret && ends)
		ret = find_edge(finder, trim(strsep(&ends, "|")), false, err);
	return ret;
}

static u64 values_of(const struct sf_probes *probes)
{
	u64 has = 0;

	sf_vec_for_each(probe, &probes->all) {
		for (size_t i = 0; i < SF_MAX_ARGS; i++)
			has |= probe->config.args[i].from ? SF_HAS_ARG(i) : 0;
		has |= probe->config.retval.from ? SF_HAS_RETVAL : 0;
	}
	return has;
}

int sf_probes_find(struct sf_probes *probes, struct sf_event_spec *spec,
		   const struct sf_probe_scope *scope, struct sf_error *err)
{
	const struct finder finder = { probes, scope, spec->class == SF_CLASS_SPAN };
	int ret = finder.for_span ? find_span(&finder, sf_after(spec->name, SF_SPAN), err) :
				    find_probe(&finder, spec->name, err);

	if (ret)
		sf_error_set(err, err->usage, "%s: %s", spec->name, err->text);
	spec->fields &= ~(SF_HAS_ARGS | SF_HAS_RETVAL) | values_of(probes);
	return ret;
}

void sf_probes_release(struct sf_probes *probes)
{
	sf_vec_for_each(probe, &probes->all)
		free(probe->name);
	sf_vec_for_each(fd, &probes->fds)
		close(*fd);
	free(probes->all.at);
	free(probes->fds.at);
}

static int by_kind_and_name(const void *left, const void *right)
{
	const struct sf_catalog_entry *a = left, *b = right;

	return strcmp(b->kind, a->kind) ?: strcmp(a->name, b->name);
}

/* A USDT probe may be in several places, and a function have several versions. */
static void sort_and_merge(struct sf_catalog *catalog)
{
	size_t kept = 0;

	if (catalog->count)
		qsort(catalog->at, catalog->count, sizeof(*catalog->at), by_kind_and_name);
	sf_vec_for_each(entry, catalog) {
		if (!kept || by_kind_and_name(entry, &catalog->at[kept - 1])) {
			catalog->at[kept++] = *entry;
			continue;
		}
		free(entry->name);
		free(entry->description);
	}
	catalog->count = kept;
}

int sf_catalog_add_probes(struct sf_catalog *catalog, const char *path, struct sf_error *err)
{
	sf_cleanup(sf_image_release) struct sf_image image = { 0 };
	sf_cleanup(free) char *usdt = sf_format(SF_USDT "%s:", path);
	sf_cleanup(free) char *uprobe = sf_format(SF_UPROBE "%s:", path);
	int ret = sf_image_open(&image, path, &(struct sf_probe_scope){ 0 }, err);

	if (ret)
		return ret;
	sf_usdts_list(catalog, &image, usdt);
	sf_functions_list(catalog, &image, uprobe);
	sort_and_merge(catalog);
	return 0;
}
