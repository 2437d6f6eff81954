/* SPDX-License-Identifier: LGPL-2.1 */
/* Sets of CPUs, in the list form of sysfs and of -C: "0-3,8". */
#ifndef SF_BASE_CPUS_H
#define SF_BASE_CPUS_H

#include "base/util.h"

#define SF_MAX_CPUS 8192
#define SF_CPU_DIR  "/sys/devices/system/cpu"

struct sf_cpus {
	u64 bits[SF_MAX_CPUS / 64];
};

/* Returns 0 or -EINVAL. An empty list gives the empty set. */
int sf_cpus_parse(struct sf_cpus *cpus, const char *list);
/* Reads a list from a sysfs file. Returns 0 or a negative errno. */
int sf_cpus_read(struct sf_cpus *cpus, const char *path);
/* The list form, which the caller frees. */
char *sf_cpus_format(const struct sf_cpus *cpus);
/* The lowest member from @cpu on, or -1. */
int sf_cpus_next(const struct sf_cpus *cpus, int cpu);
int sf_cpus_count(const struct sf_cpus *cpus);

static inline bool sf_cpus_has(const struct sf_cpus *cpus, u64 cpu)
{
	return cpu < SF_MAX_CPUS && (cpus->bits[cpu / 64] >> cpu % 64 & 1);
}

#define sf_cpus_for_each(cpu, cpus) \
	for (int cpu = sf_cpus_next(cpus, 0); cpu >= 0; cpu = sf_cpus_next(cpus, cpu + 1))

#endif
