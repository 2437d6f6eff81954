/* SPDX-License-Identifier: LGPL-2.1 */
/* The events that have a name on this machine, for "list" and for suggestions. */
#ifndef SF_EVENT_CATALOG_H
#define SF_EVENT_CATALOG_H

#include "base/error.h"

struct sf_catalog_entry {
	char *name;
	const char *kind;  /* "software", "hardware", "cache", "pmu", "tracepoint" and so on */
	char *description; /* or NULL */
};

struct sf_catalog {
	struct sf_catalog_entry *at;
	size_t count;
	size_t room;
};

/* Appends all but the tracepoints. */
void sf_catalog_fill(struct sf_catalog *catalog);
/* Fails if tracefs cannot be read. */
int sf_catalog_add_tracepoints(struct sf_catalog *catalog, struct sf_error *err);

/* Takes @name over, and copies @description. */
void sf_catalog_add(struct sf_catalog *catalog, char *name, const char *kind,
		    const char *description);
/* The name that @typed most likely misspells, or NULL. */
const char *sf_catalog_nearest(const struct sf_catalog *catalog, const char *typed);
void sf_catalog_release(struct sf_catalog *catalog);

static inline void sf_catalog_release_on_exit(struct sf_catalog *catalog)
{
	sf_catalog_release(catalog);
}

#endif
