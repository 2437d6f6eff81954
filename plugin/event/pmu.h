/* SPDX-License-Identifier: LGPL-2.1 */
/* The PMUs that sysfs describes. As for perf, $SYSFS_PATH stands in for /sys. */
#ifndef SF_EVENT_PMU_H
#define SF_EVENT_PMU_H

#include <linux/perf_event.h>

#include "event/syntax.h"

/* Owned strings. */
struct sf_strings {
	char **at;
	size_t count;
	size_t room;
};

void sf_strings_release(struct sf_strings *strings);
/* The strings with commas between them, for the caller to free. */
char *sf_strings_join(const struct sf_strings *strings);
const char *sf_strings_nearest(const struct sf_strings *strings, const char *typed);

static inline void sf_strings_release_on_exit(struct sf_strings *strings)
{
	sf_strings_release(strings);
}

/*
 * These append in sorted order, but cpu_core first: all PMUs that are not empty, those of the CPU's
 * cores, and a PMU's @directory.
 */
void sf_pmu_list(struct sf_strings *pmus);
void sf_pmu_list_cores(struct sf_strings *pmus);
void sf_pmu_list_files(const char *pmu, const char *directory, struct sf_strings *names);

/* Whether the PMUs come from a copy of sysfs, so that the running kernel may not have them. */
bool sf_pmu_is_copy(void);

/* A one-line file under the PMU's directory, for the caller to free; or NULL. */
char *sf_pmu_read(const char *pmu, const char *directory, const char *name);
bool sf_pmu_has(const char *pmu, const char *directory, const char *name);
/* The type for perf_event_attr, or -ENOENT without such a PMU. */
s64 sf_pmu_type(const char *pmu);
bool sf_pmu_is_core(const char *pmu);
/* Whether it is for a kind of core of which this machine has none. */
bool sf_pmu_is_empty(const char *pmu);
bool sf_pmu_have_cores(void);
/* The bits of a generic event's config that send it to this core PMU. */
u64 sf_pmu_extended_type(const char *pmu);
/* A file of caps/, which has hexadecimal numbers; @absent if there is none. */
u64 sf_pmu_cap(const char *pmu, const char *name, u64 absent);

/* The terms of the PMU's event @name, in any case, for the caller to free; or NULL. */
char *sf_pmu_alias(const char *pmu, const char *name);

/*
 * Stores @value in the bits of @attr that format/@term gives, or in a whole word such as "config1".
 * Returns -ENOENT for an unknown term, and then leaves @err alone.
 */
int sf_pmu_set(const char *pmu, const char *term, u64 value, struct perf_event_attr *attr,
	       struct sf_error *err);
/* The reverse; 0 if the PMU has no such term. */
u64 sf_pmu_get(const char *pmu, const char *term, const struct perf_event_attr *attr);

#endif
