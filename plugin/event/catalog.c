// SPDX-License-Identifier: LGPL-2.1
#include "event/internal.h"

static const struct {
	const char *pmu;
	const char *description;
} whole_pmus[] = {
	{ SF_IBS_OP, "AMD IBS: an operation, with its data address, source and latency" },
	{ SF_IBS_FETCH, "AMD IBS: an instruction fetch" },
	{ SF_INTEL_PT, "Intel PT: branches, and with /event/ interrupts and exceptions" },
};

void sf_catalog_add(struct sf_catalog *catalog, char *name, const char *kind,
		    const char *description)
{
	struct sf_catalog_entry *entry = sf_vec_add(catalog);

	entry->name = name;
	entry->kind = kind;
	entry->description = description ? sf_strdup(description) : NULL;
}

void sf_catalog_release(struct sf_catalog *catalog)
{
	sf_vec_for_each(entry, catalog) {
		free(entry->name);
		free(entry->description);
	}
	free(catalog->at);
	*catalog = (struct sf_catalog){ 0 };
}

const char *sf_catalog_nearest(const struct sf_catalog *catalog, const char *typed)
{
	sf_cleanup(free) const char **names = sf_alloc(catalog->count + 1, sizeof(*names));

	for (size_t i = 0; i < catalog->count; i++) {
		const char *colon = strchr(catalog->at[i].name, ':');

		/* A tracepoint's name without its system. */
		if (colon && !strcmp(colon + 1, typed))
			return catalog->at[i].name;
		names[i] = catalog->at[i].name;
	}
	return sf_nearest_word(typed, names, catalog->count);
}

static void add_memory(struct sf_catalog *catalog, const struct sf_strings *pmus, const char *name,
		       const char *description)
{
	sf_vec_for_each(pmu, pmus) {
		if (!strcmp(*pmu, SF_IBS_OP) || sf_pmu_has(*pmu, "events", name)) {
			sf_catalog_add(catalog, sf_strdup(name), "memory", description);
			return;
		}
	}
}

static void add_pmu(struct sf_catalog *catalog, const char *pmu)
{
	sf_cleanup(sf_strings_release) struct sf_strings aliases = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(whole_pmus); i++)
		if (!strcmp(pmu, whole_pmus[i].pmu))
			sf_catalog_add(catalog, sf_format("%s//", pmu), "pmu",
				       whole_pmus[i].description);
	sf_pmu_list_files(pmu, "events", &aliases);
	sf_vec_for_each(alias, &aliases) {
		sf_cleanup(free) char *terms = sf_pmu_read(pmu, "events", *alias);

		sf_catalog_add(catalog, sf_format("%s/%s/", pmu, *alias), "pmu", terms);
	}
}

void sf_catalog_fill(struct sf_catalog *catalog)
{
	sf_cleanup(sf_strings_release) struct sf_strings pmus = { 0 };

	sf_pmu_list(&pmus);
	sf_generic_list(catalog, false);
	sf_catalog_add(catalog, sf_strdup("offcpu"), "offcpu",
		       "a wait, with its duration, stack and waker");
	if (sf_pmu_type("breakpoint") >= 0)
		sf_catalog_add(catalog, sf_strdup("mem:ADDR[/LENGTH][:ACCESS]"), "breakpoint",
			       "a read, write or execution of one address");
	if (sf_pmu_have_cores())
		sf_generic_list(catalog, true);
	add_memory(catalog, &pmus, "mem-loads", "loads, with address, data source and latency");
	add_memory(catalog, &pmus, "mem-stores", "stores, with address and data source");
	sf_vec_for_each(pmu, &pmus)
		add_pmu(catalog, *pmu);
	sf_vendor_list(catalog);
}
