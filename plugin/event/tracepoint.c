// SPDX-License-Identifier: LGPL-2.1
/* Tracepoints, from tracefs. */
#include <fcntl.h>
#include <fnmatch.h>
#include <tracefs.h>

#include "base/file.h"
#include "event/internal.h"

#define MAX_FORMAT (1024 * 1024UL)

SF_DEFINE_CLEANUP(char **, tracefs_list_free)

/* libtracefs mounts tracefs if nothing has. */
static int find_tracefs(const char **directory, struct sf_error *err)
{
	sf_cleanup(free) char *events = NULL;

	*directory = tracefs_tracing_dir();
	if (!*directory && geteuid())
		return sf_fail(
			err, -EACCES,
			"tracepoints need tracefs, which is not mounted, and only root can mount it; use sudo");
	if (!*directory)
		return sf_fail(
			err, -ENODEV,
			"tracepoints need tracefs, which cannot be mounted here; see why with 'mount -t tracefs tracefs /sys/kernel/tracing'");
	events = sf_format("%s/events", *directory);
	if (faccessat(AT_FDCWD, events, R_OK | X_OK, AT_EACCESS))
		return sf_fail(
			err, -errno,
			"tracepoints need %s, which cannot be read: %s; use sudo, or mount tracefs with -o gid=YOUR_GROUP,mode=750",
			events, strerror(errno));
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct sf_catalog_entry *)a)->name,
		      ((const struct sf_catalog_entry *)b)->name);
}

/* Appends the tracepoints that match both patterns, in sorted order. */
static void find_matches(struct sf_catalog *found, const char *directory, const char *system_glob,
			 const char *name_glob)
{
	sf_cleanup(tracefs_list_free) char **systems = tracefs_event_systems(directory);
	size_t first = found->count;

	for (char **system = systems; system && *system; system++) {
		sf_cleanup(tracefs_list_free) char **names = NULL;

		if (!fnmatch(system_glob, *system, 0))
			names = tracefs_system_events(directory, *system);
		for (char **name = names; name && *name; name++)
			if (!fnmatch(name_glob, *name, 0))
				sf_catalog_add(found, sf_format("%s:%s", *system, *name),
					       "tracepoint", NULL);
	}
	if (found->count > first)
		qsort(found->at + first, found->count - first, sizeof(*found->at), by_name);
}

int sf_catalog_add_tracepoints(struct sf_catalog *catalog, struct sf_error *err)
{
	const char *directory;
	int ret = find_tracefs(&directory, err);

	if (!ret)
		find_matches(catalog, directory, "*", "*");
	return ret;
}

static int load(struct sf_event_spec *spec, const char *directory, const char *full_name,
		struct sf_error *err)
{
	size_t len = strcspn(full_name, ":");
	sf_cleanup(free) char *path = NULL;
	const char *id;
	int ret;

	spec->class = SF_CLASS_TRACEPOINT;
	spec->attr.type = PERF_TYPE_TRACEPOINT;
	spec->system = sf_strndup(full_name, len);
	path = sf_format("%s/events/%s/%s/format", directory, spec->system, full_name + len + 1);
	ret = sf_read_file(path, MAX_FORMAT, &spec->format, NULL);
	if (ret)
		return sf_fail(err, ret, "cannot read %s: %s%s", path, strerror(-ret),
			       ret == -EACCES ? "; use sudo" : "");
	id = strstr(spec->format, "\nID: ");
	if (!id || !sf_event_number(id + strlen("\nID: "), &spec->attr.config))
		return sf_fail(err, -EBADMSG, "%s has no ID line", path);
	return 0;
}

static int fail_unknown(const char *directory, const char *typed, struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog all = { 0 };
	const char *nearest;

	find_matches(&all, directory, "*", "*");
	nearest = sf_catalog_nearest(&all, typed);
	if (nearest)
		sf_error_set(err, true, "no tracepoint matches '%s'; did you mean %s?", typed,
			     nearest);
	else
		sf_error_set(
			err, true,
			"no tracepoint matches '%s'; 'trace-cmd sample-filter list events' shows those of this kernel",
			typed);
	return -ENOENT;
}

int sf_tracepoint_resolve(struct sf_event_specs *specs, const struct sf_event_words *words,
			  struct sf_error *err)
{
	sf_cleanup(sf_catalog_release) struct sf_catalog found = { 0 };
	size_t len = strcspn(words->head, ":");
	sf_cleanup(free) char *system = sf_strndup(words->head, len);
	const char *directory, *tail = words->text + strlen(words->head);
	int ret = find_tracefs(&directory, err);

	if (ret)
		return ret;
	find_matches(&found, directory, system, words->head + len + 1);
	if (!found.count)
		return fail_unknown(directory, words->head, err);
	for (size_t i = 0; !ret && i < found.count; i++) {
		const char *name = found.at[i].name;

		ret = load(sf_event_specs_add(specs, sf_format("%s%s", name, tail)), directory,
			   name, err);
	}
	return ret;
}
