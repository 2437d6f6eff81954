// SPDX-License-Identifier: LGPL-2.1
/* The names in the CPU vendors' manuals, from libpfm4. */
#include "event/internal.h"

/* It declares its own perf_event_attr unless the kernel's header came first. */
#include <perfmon/pfmlib_perf_event.h>

/* Starting libpfm4 takes milliseconds, which most recordings should not pay. */
static bool is_ready(void)
{
	return sf_pmu_have_cores() && pfm_initialize() == PFM_SUCCESS;
}

bool sf_vendor_find(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr found = { .size = sizeof(found) };
	pfm_perf_encode_arg_t arg = { .attr = &found, .size = sizeof(arg) };

	if (!is_ready() || pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						     &arg) != PFM_SUCCESS)
		return false;
	/* libpfm4 also has names for the kernel's own events, which need more than a config. */
	if (found.type == PERF_TYPE_TRACEPOINT || found.type == PERF_TYPE_SOFTWARE)
		return false;
	attr->type = found.type;
	attr->config = found.config;
	attr->config1 = found.config1;
	attr->config2 = found.config2;
	attr->exclude_user = found.exclude_user;
	attr->exclude_kernel = found.exclude_kernel;
	return true;
}

static void list_event(struct sf_catalog *catalog, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	size_t first = catalog->count;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			sf_catalog_add(catalog, sf_format("%s.%s", event.name, mask.name), "vendor",
				       mask.desc);
	}
	if (catalog->count == first)
		sf_catalog_add(catalog, sf_strdup(event.name), "vendor", event.desc);
}

void sf_vendor_list(struct sf_catalog *catalog)
{
	if (!is_ready())
		return;
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
			list_event(catalog, index);
	}
}
